_base_ = "da.py"

model = dict(alignment=_base_._centers)
