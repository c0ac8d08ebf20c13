_base_ = ["../../methods/strong.py", "../../detectors/small.py"]

model = _base_._detector
