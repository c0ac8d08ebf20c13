_base_ = ["../../methods/center.py", "../../detectors/transformers.py"]

model = _base_._detector
