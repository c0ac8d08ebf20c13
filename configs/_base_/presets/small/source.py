_base_ = ["../../methods/source.py", "../../detectors/small.py"]

model = _base_._detector
