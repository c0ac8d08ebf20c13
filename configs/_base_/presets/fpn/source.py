_base_ = ["../../models/faster_rcnn_r50_fpn.py", "../../schedules/sgd_70k.py", "../../runtime.py"]

train_dataloader = dict(sampler=dict(target=0))
