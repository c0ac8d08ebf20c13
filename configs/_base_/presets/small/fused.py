_base_ = "labeller.py"

model = dict(
    self_training=dict(type="FusedBoxes", regress=True, threshold=0.8),
    strong_view=dict(
        source=_base_._colour[:1],
        target=_base_._colour[:1],
        restyle=dict(type="TargetRestyle", grid=4, prob=0.5),
    ),
)
train_dataloader = dict(
    dataset=dict(pipeline=[dict(type="SeededFlip", prob=0.5), dict(type="ScaleJitter", range=(0.7, 1.5))])
)
