data = dict(
    root="data",
    classes=["car"],
    # The download also lists trainval50k and trainval200k. None is for a copy without these lists.
    source=dict(format="voc", train=dict(labels="sim10k/VOC2012", split=["trainval10k", None])),
    target=dict(
        format="cityscapes",
        train=dict(images="cityscapes", split="train"),
        val=dict(labels="cityscapes", split="val"),
    ),
)
