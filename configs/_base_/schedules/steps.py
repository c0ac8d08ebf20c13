train_cfg = dict(type="StepLoop")
optim_wrapper = dict(constructor="TwoOptimizerConstructor")
default_hooks = dict(
    logger=dict(type="ProgressHook", interval=50),
    checkpoint=dict(type="AtomicCheckpointHook", interval=1000, max_keep_ckpts=3),
)
compile = False
