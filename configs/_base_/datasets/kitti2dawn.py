_base_ = "kitti2foggy.py"

data = dict(target=dict(train=dict(images="dawn/train"), val=dict(labels="dawn_val.json", images="dawn/val")))
