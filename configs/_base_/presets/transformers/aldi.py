_base_ = ["../../methods/aldi.py", "../../detectors/transformers.py"]

model = dict(_base_._detector, self_training=_base_._hard_labels)
