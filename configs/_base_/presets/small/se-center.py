_base_ = "da.py"

model = dict(backbone=dict(adaptor_stages=[3]), alignment=_base_._centers)
