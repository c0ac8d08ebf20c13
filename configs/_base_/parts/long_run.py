# The labeller beside a large detector: a short share of a long run, on images that are large already.
_labeller = dict(length=0.2, foundation=dict(zooms=[1.0, 0.55], images=None), cache_gb=40)
