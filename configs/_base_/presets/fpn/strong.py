_base_ = ["../../methods/strong.py", "../../detectors/fpn.py"]

model = _base_._detector
