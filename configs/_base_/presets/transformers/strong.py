_base_ = ["../../methods/strong.py", "../../detectors/transformers.py"]

model = _base_._detector
