# A small FCOS from ImageNet weights, on the source alone. A config can spell an architecture out, in place of `init`.
_base_ = ["../_base_/presets/one-stage/source.py", "../_base_/datasets/kitti2dawn.py"]

init = None
model = dict(
    architecture="FCOS",
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        resize=dict(long_side=864, short_side=448, enlarge=False),
    ),
    backbone=dict(
        type="SEAdaptorResNet",
        depth=18,
        out_indices=(1, 2, 3),
        frozen_stages=1,
        norm_cfg=dict(type="BN", requires_grad=False),
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet18.tv_in1k"),
    ),
    neck=dict(type="FPN", in_channels=[128, 256, 512], out_channels=64, num_outs=4),
    bbox_head=dict(
        type="FCOSHead",
        in_channels=64,
        feat_channels=64,
        stacked_convs=2,
        strides=[8, 16, 32, 64],
        regress_ranges=((-1, 48), (48, 96), (96, 192), (192, 1e8)),
        center_sampling=True,
        norm_on_bbox=True,
        centerness_on_reg=True,
        norm_cfg=dict(type="GN", num_groups=8),
        loss_bbox=dict(type="GIoULoss"),
    ),
    test_cfg=dict(
        nms_pre=1000, min_bbox_size=0, score_thr=0.05, nms=dict(type="nms", iou_threshold=0.5), max_per_img=100
    ),
)
optim_wrapper = dict(optimizer=dict(lr=5e-4))
train_cfg = dict(max_iters=1000)
