_base_ = "steps.py"

train_cfg = dict(max_iters=70000)
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.001, momentum=0.9, weight_decay=5e-4, fused=True),
    paramwise_cfg=dict(bias_lr_mult=2.0, bias_decay_mult=0.0),
)
param_scheduler = dict(type="RunFractionLR", warmup=500 / 70000, warmup_start=1 / 3, milestones=[5 / 7])
meant_for_gpu = True
