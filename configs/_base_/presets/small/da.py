_base_ = ["source.py", "../../parts/alignment.py"]

model = dict(alignment=_base_._alignment)
model["alignment"].update(image_head=dict(hidden=[128]), instance_head=dict(hidden=[256, 256]))
train_dataloader = dict(sampler=dict(target=1))
