_base_ = ["source.py", "../../parts/strong.py"]

model = _base_._strong
