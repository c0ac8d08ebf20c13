_base_ = ["../schedules/adamw_short.py", "../parts/own_detector.py"]

train_cfg = dict(max_iters=200)
default_hooks = dict(logger=dict(interval=20), checkpoint=dict(interval=50))
optim_wrapper = dict(
    optimizer=dict(lr=2e-5, weight_decay=1e-4),
    # Class layers have new and merged classes to learn, and the domain classifiers start from nothing.
    paramwise_cfg=dict(
        custom_keys={name: dict(lr_mult=25) for name in ("class_labels_classifier", "class_embed", "enc_score_head")}
    ),
    domain_optimizer=dict(lr=5e-4),
    clip_grad=dict(max_norm=0.1),
)

_detector = dict(
    detector="TransformersDetector",
    # A short run would barely move it, and its gradient is half of a step. YOLOS has only a patch embedding.
    frozen=[r"\bbackbone\.|patch_embeddings"],
    **_base_._own,
)
_labeller = dict(length=5)
