_base_ = ["strong.py", "../../parts/labeller.py"]

model = dict(
    self_training=dict(type="LabellerBoxes", burn_in=0.0, regress=False), strong_view=dict(target=_base_._colour)
)
train_dataloader = dict(sampler=dict(target=1))
baseline = dict(train=True, start_from=True)
