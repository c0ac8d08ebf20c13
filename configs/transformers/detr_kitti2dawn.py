_base_ = ["../_base_/presets/transformers/fused.py", "../_base_/datasets/kitti2dawn.py"]

init = "hf://facebook/detr-resnet-50"
data = dict(aliases=dict(car="vehicle", truck="vehicle", bus="vehicle"))
