_base_ = ["../../methods/fused.py", "../../detectors/student.py"]

model = dict(_base_._detector, strong_view=dict(restyle=dict(negatives=0.4)))
train_dataloader = dict(dataset=_base_._views)
labeller = dict(length=1.25, share=0.2, foundation=dict(images=400))
# The source-only model is a yardstick, and no start: as the first teacher, it could add its false boxes to the labels.
baseline = dict(_base_._views, start_from=False)
phases = dict(source_only=dict(length=0.5))
