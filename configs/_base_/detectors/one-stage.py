_base_ = ["../schedules/adamw_short.py", "../parts/own_detector.py"]

optim_wrapper = dict(optimizer=dict(lr=2e-4), clip_grad=dict(max_norm=35))

_detector = dict(detector="OneStageDetector", **_base_._own)
_alignment_heads = dict(instance_head=None, loss_consistency=None)  # it has no RoIs
