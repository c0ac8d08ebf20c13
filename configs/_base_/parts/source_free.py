# What a preset's `fused` changes for a run without labels: a model's boxes on the target stand in for the source.
_seeds = dict(labels="${phases.seed}", threshold="${labeller.threshold}", unsure="${labeller.unsure}")

_free_loader = dict(sampler=dict(source=0, target=2))
_free_baseline = dict(train=False, start_from=False)
_free_phases = dict(
    source_only=dict(wanted=False),
    seed=dict(
        type="Seed",
        given="${labeller.labels}",
        threshold="${labeller.threshold}",
        unsure="${labeller.unsure}",
        share="${labeller.share}",
    ),
    audition=dict(seeds=_seeds),
    labeller=dict(
        pseudo_labels=dict(target=_seeds),
        changes={
            "train_dataloader.sampler.target": 1,
            "model.self_training": dict(type="LabellerBoxes", burn_in=0.0),
        },
    ),
    label=dict(seeds=_seeds),
)
