# Trains on the target's labels too: a ceiling, not a method.
_base_ = "source_only_cityscapes2foggy.py"

data = dict(target=dict(train=dict(oracle=True)))
train_dataloader = dict(sampler=dict(target=1))
