# Table 3, weight 0.5.
_base_ = "center_cityscapes2foggy.py"

model = dict(
    alignment=dict(
        image_head=dict(loss_center=dict(loss_weight=0.5)),
        instance_head=dict(loss_center=dict(loss_weight=0.5)),
    )
)
