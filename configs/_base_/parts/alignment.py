# The paper's parts, for presets to put into `model`.
_alignment = dict(
    type="AdversarialAlignment",
    image_head=dict(
        type="ImageDomainHead",
        hidden=[512],
        init_std=[0.001, 0.001],
        reversal=dict(type="GradientReversal", strength=0.1),
        loss_weight=1.0,
    ),
    instance_head=dict(
        type="InstanceDomainHead",
        hidden=[1024, 1024],
        init_std=[0.01, 0.01, 0.05],
        dropout=0.5,
        reversal=dict(type="GradientReversal", strength=0.1),
        loss_weight=1.0,
    ),
    loss_consistency=dict(type="DomainConsistencyLoss", loss_weight=0.1, feature_gradient=0.1),
    # Not in the paper. Without it, the target's features can grow until nothing is detected in them.
    loss_scale=dict(type="DomainScaleLoss", loss_weight=0.1),
)
_centers = dict(
    image_head=dict(loss_center=dict(type="DomainCenterLoss", loss_weight=1.0)),
    instance_head=dict(loss_center=dict(type="DomainCenterLoss", loss_weight=1.0)),
)
