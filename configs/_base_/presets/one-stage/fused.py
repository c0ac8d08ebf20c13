_base_ = ["../../methods/fused.py", "../../detectors/one-stage.py"]

model = dict(_base_._detector, self_training=_base_._own_threshold)
phases = _base_._phases
