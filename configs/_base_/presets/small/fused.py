_base_ = ["../../methods/fused.py", "../../detectors/student.py"]

model = dict(_base_._detector, self_training=dict(teacher_from=0.3), strong_view=dict(restyle=dict(negatives=0.4)))
train_dataloader = dict(dataset=_base_._views)
labeller = dict(length=1.25, share=0.15, foundation=dict(images=400))
baseline = _base_._views
phases = dict(source_only=dict(length=0.5))
