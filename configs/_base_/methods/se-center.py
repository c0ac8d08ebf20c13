_base_ = "center.py"

model = dict(backbone=dict(adaptor_stages=[3]))
