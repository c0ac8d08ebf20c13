_base_ = ["../../methods/da.py", "../../detectors/small.py"]

model = dict(_base_._detector, alignment=_base_._alignment_heads)
train_dataloader = dict(dataset=_base_._views)
baseline = _base_._views
