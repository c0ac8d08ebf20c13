_base_ = ["../../methods/aldi.py", "../../detectors/small.py"]

model = _base_._detector
