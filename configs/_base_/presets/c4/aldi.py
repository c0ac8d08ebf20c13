_base_ = ["../../methods/aldi.py", "../../detectors/c4.py"]

model = _base_._detector
