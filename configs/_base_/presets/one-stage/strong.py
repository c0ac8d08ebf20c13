_base_ = ["../../methods/strong.py", "../../detectors/one-stage.py"]

model = _base_._detector
