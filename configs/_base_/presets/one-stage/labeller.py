_base_ = ["../../methods/labeller.py", "../../detectors/one-stage.py"]

model = _base_._detector
phases = _base_._phases
