_base_ = ["../../methods/fused.py", "../../detectors/c4.py"]

model = _base_._detector
labeller = _base_._labeller
