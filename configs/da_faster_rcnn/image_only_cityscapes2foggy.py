_base_ = "da_cityscapes2foggy.py"

model = dict(alignment=dict(instance_head=None, loss_consistency=None))
