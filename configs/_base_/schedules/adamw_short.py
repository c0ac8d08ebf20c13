_base_ = "steps.py"

train_cfg = dict(max_iters=1000)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(custom_keys={"backbone": dict(lr_mult=0.2), ".adaptor.": dict(lr_mult=2.0)}),
)
param_scheduler = dict(type="RunFractionLR", warmup=0.05, warmup_start=0.05, milestones=[0.8])
default_hooks = dict(checkpoint=dict(interval=200))
