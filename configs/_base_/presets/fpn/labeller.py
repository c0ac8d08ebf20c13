_base_ = ["../../methods/labeller.py", "../../detectors/fpn.py"]

model = _base_._detector
labeller = _base_._labeller
