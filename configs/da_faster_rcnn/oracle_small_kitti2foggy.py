# Trains on the target's labels too: a ceiling, not a method.
_base_ = "source_only_small_kitti2foggy.py"

data = dict(target=dict(train=dict(labels="kitti_train.json", oracle=True)))
train_dataloader = dict(sampler=dict(target=1))
