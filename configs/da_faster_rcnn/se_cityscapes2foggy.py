# Table 1, SE + DA; Table 2, stage 3.
_base_ = "da_cityscapes2foggy.py"

model = dict(backbone=dict(adaptor_stages=[3]))
