_base_ = ["../../methods/da.py", "../../detectors/fpn.py"]

model = _base_._detector
