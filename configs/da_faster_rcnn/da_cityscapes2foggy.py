_base_ = ["../_base_/presets/c4/da.py", "../_base_/datasets/cityscapes2foggy.py"]
