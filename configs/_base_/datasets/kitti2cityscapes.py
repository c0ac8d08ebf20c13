_base_ = "sim10k2cityscapes.py"

data = dict(source=dict(format="kitti", aliases=dict(Car="car"), train=dict(_delete_=True, labels="kitti/training")))
