_base_ = ["../../methods/labeller.py", "../../detectors/small.py"]

model = _base_._detector
