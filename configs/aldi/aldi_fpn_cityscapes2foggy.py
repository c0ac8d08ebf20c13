# ALDI's protocol. It starts from COCO weights: name MMDetection's R50-FPN Faster R-CNN as load_from.
_base_ = ["../_base_/presets/fpn/aldi.py", "../_base_/datasets/cityscapes2foggy.py"]

model = dict(data_preprocessor=dict(resize=dict(long_side=2048, short_side=1024)))
data = dict(target=dict(fog="all"))
