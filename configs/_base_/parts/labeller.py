_base_ = "../models/token_detector.py"

labeller = dict(
    labels=None,  # a COCO file of target boxes to use in place of training a labeller
    foundation=dict(weights="hf://facebook/dinov2-small", zoom=1.25, depths=[0.75, 1.0]),
    model=_base_.pop("model"),
    cache_gb=10,
    length=1.0,  # its steps, as a fraction of the run's
    threshold=0.7,
    optim_wrapper=dict(
        constructor="TwoOptimizerConstructor",
        optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05, fused=True),
    ),
    param_scheduler=dict(type="RunFractionLR", warmup=0.05, warmup_start=0.05, milestones=[0.8]),
)
