_base_ = ["source.py", "../parts/self_training.py"]

model = _base_._strong
