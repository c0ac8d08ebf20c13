_base_ = ["fused.py", "../../parts/source_free.py"]

train_dataloader, baseline, phases = _base_._free_loader, _base_._free_baseline, _base_._free_phases
