_base_ = ["../_base_/presets/small/se-center.py", "../_base_/datasets/kitti2dawn.py"]
