# The small detector with a level at stride 4, for small objects. Patchworks pay for that, as they have fewer pixels.
_base_ = "small.py"

_detector = dict(
    backbone=dict(out_indices=(0, 1, 2, 3)),
    neck=dict(in_channels=[64, 128, 256, 512], num_outs=5),
    rpn_head=dict(anchor_generator=dict(scales=[4], strides=[4, 8, 16, 32, 64])),
    roi_head=dict(bbox_roi_extractor=dict(featmap_strides=[4, 8, 16, 32], finest_scale=28)),
)
_views = dict(pipeline=[dict(type="Patchwork", side=352, pieces=[1, 2, 4, 4], zoom=(0.6, 1.6))])
