_base_ = "da_cityscapes2foggy.py"

model = dict(alignment=dict(image_head=None, loss_consistency=None))
