train_cfg = dict(type="StepLoop", max_iters=1000)
optim_wrapper = dict(
    constructor="TwoOptimizerConstructor",
    optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(custom_keys={"backbone": dict(lr_mult=0.2), ".adaptor.": dict(lr_mult=2.0)}),
)
param_scheduler = dict(type="RunFractionLR", warmup=0.05, warmup_start=0.05, milestones=[0.8])
