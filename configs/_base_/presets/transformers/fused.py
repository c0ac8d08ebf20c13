_base_ = ["../../methods/fused.py", "../../detectors/transformers.py"]

model = dict(_base_._detector, self_training=_base_._own_threshold)
labeller = _base_._labeller
phases = _base_._phases
