data = dict(
    root="data",
    # Without "train": BDD100K has next to none, and the published protocol leaves it out.
    classes=["person", "rider", "car", "truck", "bus", "motorcycle", "bicycle"],
    source=dict(
        format="cityscapes",
        train=dict(labels="cityscapes", split="train"),
        val=dict(labels="cityscapes", split="val"),
    ),
    target=dict(
        format="bdd100k",
        where=dict(timeofday="daytime"),
        aliases=dict(pedestrian="person"),
        # For the training set, the file only says which frames are daytime. Its boxes are not used.
        train=dict(labels="bdd100k/labels/det_20/det_train.json", images="bdd100k/images/100k/train"),
        val=dict(labels="bdd100k/labels/det_20/det_val.json", images="bdd100k/images/100k/val"),
    ),
)
