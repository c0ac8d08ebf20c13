custom_imports = dict(imports=["mmda.components"], allow_failed_imports=False)
default_scope = "mmdet"

visualizer = dict(type="DetLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")])
env_cfg = dict(mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0))
randomness = dict(seed=0)
precision = "auto"
load_from = None
auto_scale_lr = dict(enable=False, base_batch_size=2)

train_dataloader = dict(
    num_workers=None,  # 4 with a GPU, else 0
    dataset=dict(type="DomainPairDataset", pipeline=[dict(type="SeededFlip", prob=0.5)], cache_gb=20),
    sampler=dict(type="DomainBatchSampler", source=1, target=1),  # images a rank and batch
)

# The source-only model that the verdict compares with: `train` one first, or name a `model` file.
baseline = dict(train=False, model=None, start_from=False, pipeline=[dict(type="SeededFlip", prob=0.5)])

phases = dict(
    source_only=dict(
        type="Train",
        wanted="${baseline.train}",
        given="${baseline.model}",
        changes={
            "model.alignment": None,
            "model.self_training": None,
            "model.objectives": None,
            "model.strong_view": None,
            "model.teacher": None,
            "model.backbone.adaptor_stages": None,
            "model.rpn_head.adaptor": None,
            "train_dataloader.sampler.target": 0,
            "train_dataloader.dataset.pipeline": "${baseline.pipeline}",
            "custom_hooks": None,
        },
        title="Training on the source only",
    ),
    main=dict(type="Adapt", baseline="${phases.source_only}", start_from_baseline="${baseline.start_from}"),
)
