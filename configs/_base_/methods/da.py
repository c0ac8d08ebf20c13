_base_ = ["source.py", "../parts/alignment.py"]

model = dict(alignment=_base_._alignment)
train_dataloader = dict(sampler=dict(target=1))
