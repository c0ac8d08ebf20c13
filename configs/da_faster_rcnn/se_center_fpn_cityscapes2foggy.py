_base_ = ["../_base_/presets/fpn/se-center.py", "../_base_/datasets/cityscapes2foggy.py"]
