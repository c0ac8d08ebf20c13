_base_ = "faster_rcnn_r50_fpn.py"

model = dict(
    data_preprocessor=dict(resize=dict(long_side=864, short_side=448, enlarge=False)),
    backbone=dict(depth=18, out_indices=(1, 2, 3), init_cfg=dict(checkpoint="hf://timm/resnet18.tv_in1k")),
    neck=dict(in_channels=[128, 256, 512], out_channels=64, num_outs=4),
    rpn_head=dict(
        in_channels=64,
        feat_channels=64,
        anchor_generator=dict(scales=[2.5, 4], strides=[8, 16, 32, 64]),
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=64, featmap_strides=[8, 16, 32]),
        bbox_head=dict(in_channels=64, fc_out_channels=256, loss_bbox=dict(beta=1 / 9)),
    ),
    train_cfg=dict(rpn_proposal=dict(nms_pre=600, max_per_img=500), rcnn=dict(sampler=dict(num=128))),
    test_cfg=dict(rpn=dict(nms_pre=600, max_per_img=300)),
)
