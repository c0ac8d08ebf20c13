_base_ = ["../../methods/labeller.py", "../../detectors/transformers.py"]

model = _base_._detector
labeller = _base_._labeller
phases = _base_._phases
