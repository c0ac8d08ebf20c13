_base_ = "../runtime.py"

model = dict(type="DomainAdapter")
train_dataloader = dict(sampler=dict(target=0))
