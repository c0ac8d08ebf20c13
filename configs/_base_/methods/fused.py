_base_ = "labeller.py"

model = _base_._fused
train_dataloader = dict(dataset=_base_._zooming)
