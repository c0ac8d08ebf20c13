_base_ = ["../../methods/center.py", "../../detectors/small.py"]

model = dict(_base_._detector, alignment=_base_._alignment_heads)
