_base_ = ["../../methods/fused.py", "../../detectors/fpn.py"]

model = _base_._detector
labeller = _base_._labeller
