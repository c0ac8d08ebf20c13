_base_ = ["../../methods/source.py", "../../detectors/one-stage.py"]

model = _base_._detector
