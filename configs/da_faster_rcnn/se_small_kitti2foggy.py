_base_ = "se_center_small_kitti2foggy.py"

model = dict(alignment=dict(image_head=dict(loss_center=None), instance_head=dict(loss_center=None)))
