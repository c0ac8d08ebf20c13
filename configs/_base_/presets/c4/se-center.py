_base_ = ["../../methods/se-center.py", "../../detectors/c4.py"]

model = _base_._detector
