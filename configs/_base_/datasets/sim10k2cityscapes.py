data = dict(
    root="data",
    classes=["car"],
    source=dict(format="voc", train=dict(labels="sim10k/VOC2012")),
    target=dict(
        format="cityscapes",
        train=dict(images="cityscapes", split="train"),
        val=dict(labels="cityscapes", split="val"),
    ),
)
