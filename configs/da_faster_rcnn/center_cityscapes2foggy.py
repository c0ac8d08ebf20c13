# Table 1, center + DA; Table 3, weight 1.0.
_base_ = "da_cityscapes2foggy.py"

model = dict(alignment=_base_._centers)
