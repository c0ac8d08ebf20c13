# ALDI's strong view and averaged teacher, for presets to put into `model`.
_colour = [
    dict(type="ColourJitter", strength=0.4, prob=0.8, grey_prob=0.2),
    dict(type="GaussianBlur", sigma=(0.1, 2.0), prob=0.5),
]
_strong = dict(
    strong_view=dict(
        type="StrongView",
        source=[*_colour, dict(type="NoiseRectangles", probs=[0.7, 0.5, 0.3], max_area=0.2)],
        target=[*_colour, dict(type="CellMask", cell=32, prob=0.5)],
    ),
    teacher=dict(type="MeanTeacher", window=0.06),
)
