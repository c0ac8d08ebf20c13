_base_ = ["../_base_/presets/c4/se-center.py", "../_base_/datasets/cityscapes2bdd.py"]
