_base_ = "strong.py"

model = dict(self_training=dict(type="SoftDistillation", burn_in=0.4, threshold=0.8))
train_dataloader = dict(sampler=dict(target=1))
