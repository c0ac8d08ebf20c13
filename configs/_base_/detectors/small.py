# A detector with its schedule. A preset puts the `_` settings over a method's.
_base_ = ["../models/faster_rcnn_r18_fpn.py", "../schedules/adamw_short.py"]

compile = "auto"  # the larger detectors gain next to nothing from it on a CPU
scale_from_data = True  # the image size is only where the choice starts

_detector = _base_.pop("model")
# Without zooms, a target whose objects have another size scores by luck, and alignment can lower it.
_views = dict(pipeline=[dict(type="SeededFlip", prob=0.5), dict(type="ScaleJitter", range=(0.6, 1.6))])
_alignment_heads = dict(image_head=dict(hidden=[128]), instance_head=dict(hidden=[256, 256]))
