_base_ = ["../_base_/presets/small/source.py", "../_base_/datasets/kitti2dawn.py"]
