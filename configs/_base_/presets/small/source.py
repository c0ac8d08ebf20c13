_base_ = ["../../models/faster_rcnn_r18_fpn.py", "../../schedules/adamw_short.py", "../../runtime.py"]

train_dataloader = dict(sampler=dict(target=0))
default_hooks = dict(checkpoint=dict(interval=200))
compile = "auto"  # the larger presets gain next to nothing from it on a CPU
