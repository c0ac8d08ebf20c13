_base_ = ["../models/faster_rcnn_r50_fpn.py", "../schedules/sgd_70k.py", "../parts/long_run.py"]

_detector = _base_.pop("model")
