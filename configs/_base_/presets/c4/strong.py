_base_ = ["../../methods/strong.py", "../../detectors/c4.py"]

model = _base_._detector
