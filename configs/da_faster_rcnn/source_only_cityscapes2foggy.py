_base_ = ["../_base_/presets/c4/source.py", "../_base_/datasets/cityscapes2foggy.py"]
