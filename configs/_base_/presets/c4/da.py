_base_ = ["../../methods/da.py", "../../detectors/c4.py"]

model = _base_._detector
