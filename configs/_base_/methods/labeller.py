_base_ = ["strong.py", "../labellers/dinov2.py"]

model = _base_._labelled
train_dataloader = dict(sampler=dict(target=1))
baseline = dict(train=True, start_from=True)
phases = dict(
    audition=dict(
        type="Audition",
        wanted="${labeller.others}",
        labellers="${labeller.others}",
        images="${labeller.audition_images}",
        skip_missing="${labeller.skip_missing}",
    ),
    labeller=_base_._train_heads,
    label=dict(
        type="Label",
        wanted="${labeller}",
        given="${labeller.labels}",
        others="${phases.audition}",
        labeller=_base_._label_with_heads,
        threshold="${labeller.threshold}",
        unsure="${labeller.unsure}",
        share="${labeller.share}",
    ),
    main=dict(
        pseudo_labels=dict(
            target=dict(labels="${phases.label}", threshold="${labeller.threshold}", unsure="${labeller.unsure}")
        )
    ),
)
