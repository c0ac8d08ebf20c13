_base_ = ["../../methods/strong.py", "../../detectors/small.py"]

model = _base_._detector
train_dataloader = dict(dataset=_base_._views)
baseline = _base_._views
