_base_ = "da_small_kitti2foggy.py"

model = dict(alignment=_base_._centers)
