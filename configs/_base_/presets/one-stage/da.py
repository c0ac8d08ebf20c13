_base_ = ["../../methods/da.py", "../../detectors/one-stage.py"]

model = dict(_base_._detector, alignment=_base_._alignment_heads)
