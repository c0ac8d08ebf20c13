# The small preset, whose student is joined in model.pth by the labellers that pass on the source and see the target.
_base_ = "../small/fused.py"

phases = dict(main=dict(others="${phases.audition}"))
