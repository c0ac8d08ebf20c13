# The settings of the methods after the paper's, for presets to put into `model`.
_jitter = dict(type="ColourJitter", strength=0.4, prob=0.8, grey_prob=0.2)
_blur = dict(type="GaussianBlur", sigma=(0.1, 2.0), prob=0.5)

_strong = dict(
    strong_view=dict(
        type="StrongView",
        source=[_jitter, _blur, dict(type="NoiseRectangles", probs=[0.7, 0.5, 0.3], max_area=0.2)],
        target=[_jitter, _blur, dict(type="CellMask", cell=32, prob=0.5)],
    ),
    teacher=dict(type="MeanTeacher", window=0.06),
)
_aldi = dict(self_training=dict(type="SoftDistillation", burn_in=0.4, threshold=0.8))
_labelled = dict(
    self_training=dict(type="LabellerBoxes", burn_in=0.0, regress=False),
    strong_view=dict(target=[_jitter, _blur]),
)
_fused = dict(
    self_training=dict(type="FusedBoxes", regress=True, threshold=0.8),
    strong_view=dict(source=[_jitter], target=[_jitter], restyle=dict(type="TargetRestyle", grid=4, prob=0.5)),
)
_zooming = dict(pipeline=[dict(type="SeededFlip", prob=0.5), dict(type="ScaleJitter", range=(0.5, 1.5))])
