_base_ = "sim10k2cityscapes.py"

data = dict(source=dict(format="kitti", aliases=dict(Car="car"), train=dict(labels="kitti/training")))
