data = dict(
    root="data/cityscapes",
    classes=["person", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle"],
    source=dict(format="cityscapes", train=dict(split="train"), val=dict(split="val")),
    # fog is 0.005, 0.01, 0.02 or "all"
    target=dict(format="cityscapes", fog=0.02, train=dict(split="train"), val=dict(split="val")),
)
