# The labeller's trainable half: the small detector's heads, on a foundation model's tokens.
_base_ = "faster_rcnn_r18_fpn.py"

model = dict(
    data_preprocessor=dict(_delete_=True, type="TokenPreprocessor"),
    backbone=dict(_delete_=True, type="TokenPyramid", hidden=192, out_channels=64, dropout=0.1),
    neck=None,
    rpn_head=dict(anchor_generator=dict(scales=[3, 4.5])),
    roi_head=dict(bbox_roi_extractor=dict(finest_scale=80)),
)
