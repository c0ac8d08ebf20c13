_base_ = ["source.py", "../../parts/alignment.py"]

model = dict(alignment=_base_._alignment)
model["alignment"]["image_head"]["hidden"] = [128]
model["alignment"]["instance_head"]["hidden"] = [256, 256]
train_dataloader = dict(sampler=dict(target=1))
