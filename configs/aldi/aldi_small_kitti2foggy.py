_base_ = ["../_base_/presets/small/aldi.py", "../_base_/datasets/kitti2foggy.py"]
