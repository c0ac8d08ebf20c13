_base_ = "labeller.py"

model = _base_._fused
labeller = dict(others=["hf://facebook/detr-resnet-50", "hf://google/owlvit-base-patch32"])
train_dataloader = dict(dataset=_base_._zooming)
