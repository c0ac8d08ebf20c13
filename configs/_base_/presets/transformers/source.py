_base_ = ["../../methods/source.py", "../../detectors/transformers.py"]

model = _base_._detector
