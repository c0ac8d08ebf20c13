# Table 2, all three stages.
_base_ = "da_cityscapes2foggy.py"

model = dict(backbone=dict(adaptor_stages=[1, 2, 3]))
