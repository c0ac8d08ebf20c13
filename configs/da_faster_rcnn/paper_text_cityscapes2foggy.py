# The paper as written, where it differs from its authors' code.
_base_ = "se_center_cityscapes2foggy.py"

_bank = dict(start_as_identity=False)
_head = dict(loss_weight=0.1, reversal=dict(strength=1.0), normalize=False)
model = dict(
    backbone=dict(adaptor=_bank),
    rpn_head=dict(adaptor=_bank, anchor_generator=dict(ratios=[1.0, 2.0, 3.0])),
    alignment=dict(image_head=_head, instance_head=_head, loss_consistency=dict(feature_gradient=1.0), loss_scale=None),
)
