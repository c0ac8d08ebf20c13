_base_ = ["../_base_/presets/small/fused.py", "../_base_/datasets/kitti2foggy.py"]
