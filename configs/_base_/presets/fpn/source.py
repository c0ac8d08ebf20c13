_base_ = ["../../methods/source.py", "../../detectors/fpn.py"]

model = _base_._detector
