_base_ = "strong.py"

model = _base_._aldi
train_dataloader = dict(sampler=dict(target=1))
