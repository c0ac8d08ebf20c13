custom_imports = dict(imports=["mmda.components"], allow_failed_imports=False)
default_scope = "mmdet"

default_hooks = dict(
    logger=dict(type="ProgressHook", interval=50),
    checkpoint=dict(type="AtomicCheckpointHook", interval=1000, max_keep_ckpts=3),
)
visualizer = dict(type="Visualizer", vis_backends=[dict(type="LocalVisBackend")])
env_cfg = dict(mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0))
randomness = dict(seed=0)
precision = "auto"
compile = False
load_from = None
# The source-only model that the verdict compares with: `train` one first, or name a `model` file.
baseline = dict(train=False, model=None, start_from=False, pipeline=[dict(type="SeededFlip", prob=0.5)])
auto_scale_lr = dict(enable=False, base_batch_size=2)

train_dataloader = dict(
    num_workers=None,  # 4 with a GPU, else 0
    dataset=dict(type="DomainPairDataset", pipeline=[dict(type="SeededFlip", prob=0.5)], cache_gb=20),
    sampler=dict(type="DomainBatchSampler", source=1, target=1),  # images a rank and batch
)
