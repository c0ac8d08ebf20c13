_base_ = ["strong.py", "../../parts/labeller.py"]

model = _base_._labelled
train_dataloader = dict(sampler=dict(target=1))
baseline = dict(train=True, start_from=True)
labeller = dict(length=0.2, foundation=dict(zooms=[1.0, 0.55]), cache_gb=40)
