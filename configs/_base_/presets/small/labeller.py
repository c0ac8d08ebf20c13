_base_ = ["strong.py", "../../parts/labeller.py"]

model = dict(self_training=dict(type="FixedLabels", burn_in=0.2), strong_view=dict(target=_base_._colour))
train_dataloader = dict(sampler=dict(target=1))
