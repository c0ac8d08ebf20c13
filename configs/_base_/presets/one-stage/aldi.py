_base_ = ["../../methods/aldi.py", "../../detectors/one-stage.py"]

model = dict(_base_._detector, self_training=_base_._hard_labels)
