_base_ = ["../../methods/center.py", "../../detectors/c4.py"]

model = _base_._detector
