_base_ = ["../../methods/center.py", "../../detectors/fpn.py"]

model = _base_._detector
