_base_ = ["../../methods/fused.py", "../../detectors/small.py"]

model = _base_._detector
