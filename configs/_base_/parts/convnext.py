# The student's backbone in `mmda adapt`, to put into `model`. It learns far sooner than a ResNet-18, and costs less.
_convnext = dict(
    backbone=dict(
        _delete_=True,
        type="TimmConvNeXt",
        dims=[48, 96, 192, 384],
        depths=[2, 2, 6, 2],
        out_indices=(0, 1, 2, 3),
        frozen_stages=1,
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/convnext_femto.d1_in1k"),
    ),
    neck=dict(in_channels=[48, 96, 192, 384]),
)
