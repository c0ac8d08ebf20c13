_base_ = ["../../methods/se-center.py", "../../detectors/fpn.py"]

model = _base_._detector
