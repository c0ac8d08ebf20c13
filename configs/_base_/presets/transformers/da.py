_base_ = ["../../methods/da.py", "../../detectors/transformers.py"]

model = _base_._detector
