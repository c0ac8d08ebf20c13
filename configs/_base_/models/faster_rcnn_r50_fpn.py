_base_ = "faster_rcnn_r50_c4.py"

model = dict(
    backbone=dict(num_stages=4, strides=(1, 2, 2, 2), dilations=(1, 1, 1, 1), out_indices=(0, 1, 2, 3)),
    neck=dict(type="FPN", in_channels=[256, 512, 1024, 2048], out_channels=256, num_outs=5),
    rpn_head=dict(in_channels=256, feat_channels=256, anchor_generator=dict(scales=[8], strides=[4, 8, 16, 32, 64])),
    roi_head=dict(
        bbox_roi_extractor=dict(roi_layer=dict(output_size=7), out_channels=256, featmap_strides=[4, 8, 16, 32]),
        shared_head=None,
        bbox_head=dict(type="Shared2FCBBoxHead", with_avg_pool=False, in_channels=256, fc_out_channels=1024),
    ),
    train_cfg=dict(rpn_proposal=dict(nms_pre=2000, max_per_img=1000), rcnn=dict(sampler=dict(num=512))),
    test_cfg=dict(rpn=dict(nms_pre=1000), rcnn=dict(nms=dict(iou_threshold=0.5))),
)
