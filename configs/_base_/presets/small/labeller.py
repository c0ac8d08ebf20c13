_base_ = ["strong.py", "../../parts/labeller.py"]

model = _base_._labelled
train_dataloader = dict(sampler=dict(target=1))
baseline = dict(train=True, start_from=True)
