_base_ = "../models/token_detector.py"

labeller = dict(
    labels=None,  # target boxes, in any format, to use in place of training a labeller
    # It trains on each of `zooms` times the student's image size, and labels at the first.
    # Of up to `images` source images, a share are `negatives`: the target's objects may have the opposite contrast.
    foundation=dict(
        weights="hf://facebook/dinov2-small", zooms=[1.25, 0.7], depths=[0.75, 1.0], images=500, negatives=0.25
    ),
    others=[],  # more labellers: models, or files of boxes. Those that do well on the source vote with this one
    audition_images=48,
    skip_missing=False,  # go on without one that cannot be downloaded
    share=0.3,  # the most target images to label, as a fraction of those that the run draws
    model=_base_.pop("model"),
    cache_gb=10,
    length=1.5,  # its steps, as a fraction of the run's
    threshold=0.5,
    unsure=0.15,  # boxes from here up to the threshold are regions to ignore
    optim_wrapper=dict(
        constructor="TwoOptimizerConstructor",
        optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05, fused=True),
    ),
    param_scheduler=dict(type="RunFractionLR", warmup=0.05, warmup_start=0.05, milestones=[0.8]),
)

_train_heads = dict(
    type="TrainHeads",
    length="${labeller.length}",
    changes={
        "model": "${labeller.model}",
        "model.data_preprocessor.resize": "${model.data_preprocessor.resize}",
        "optim_wrapper": "${labeller.optim_wrapper}",
        "param_scheduler": "${labeller.param_scheduler}",
        "train_dataloader.num_workers": 0,  # the foundation model runs in the loader, on the device
        "train_dataloader.dataset": dict(
            type="TokenDataset",
            foundation="${labeller.foundation}",
            precision="${precision}",
            cache_gb="${labeller.cache_gb}",
        ),
        "train_dataloader.sampler.target": 0,
        "compile": False,
        "load_from": None,
        "custom_hooks": None,
        "auto_scale_lr": None,
    },
    title="Training the labeller",
)
_label_with_heads = dict(
    type="FoundationLabeller",
    heads="${phases.labeller}",
    foundation="${labeller.foundation}",
    min_score="${labeller.unsure}",
    precision="${precision}",
)
