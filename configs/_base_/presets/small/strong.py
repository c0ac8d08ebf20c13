_base_ = ["source.py", "../../parts/strong.py"]

model = _base_._strong
train_cfg = dict(max_iters=1500)
