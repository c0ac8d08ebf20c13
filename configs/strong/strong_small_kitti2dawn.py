_base_ = ["../_base_/presets/small/strong.py", "../_base_/datasets/kitti2dawn.py"]
