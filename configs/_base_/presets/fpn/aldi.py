_base_ = ["../../methods/aldi.py", "../../detectors/fpn.py"]

model = _base_._detector
