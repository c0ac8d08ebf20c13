_base_ = ["../_base_/presets/small/labeller.py", "../_base_/datasets/kitti2dawn.py"]
