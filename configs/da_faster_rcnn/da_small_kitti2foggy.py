_base_ = ["../_base_/presets/small/da.py", "../_base_/datasets/kitti2foggy.py"]
