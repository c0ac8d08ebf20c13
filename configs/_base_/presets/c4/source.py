_base_ = ["../../methods/source.py", "../../detectors/c4.py"]

model = _base_._detector
