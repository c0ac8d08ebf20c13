"""The decoding that most of MMDetection's one-stage heads share, with no shape that depends on the scores."""

import torch
import torch.nn.functional as F
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead

from mmda.errors import InputError
from mmda.models import OneStageDetector
from mmda.models.layers.boxes import clip
from mmda.models.layers.nms import select_boxes
from mmda.structures import EMPTY, Pyramid, ScoredBoxes
from mmda.structures.pyramid import flatten_levels

_DECODING = ("predict_by_feat", "_predict_by_feat_single", "_bbox_post_process")


def check_head(detector: OneStageDetector) -> None:
    head, name = detector.bbox_head, type(detector.bbox_head).__name__
    shared = all(getattr(type(head), method) is getattr(BaseDenseHead, method) for method in _DECODING)
    if not shared or not head.use_sigmoid_cls:
        raise InputError(f"{name} decodes boxes in its own way, which ONNX export lacks. Try --format native.")
    nms = head.test_cfg["nms"]
    if nms.get("type", "nms") != "nms" or nms.get("class_agnostic") or head.test_cfg.get("nms_pre", -1) < 1:
        raise InputError(f"ONNX export needs nms_pre and plain NMS by class, which this {name}'s test_cfg lacks.")


def detect(detector: OneStageDetector, pyramid: Pyramid) -> ScoredBoxes:
    """`OneStageDetector.detect` for one image, with a lowest score of 0."""
    head, cfg, classes = detector.bbox_head, detector.bbox_head.test_cfg, detector.num_classes
    priors = head.prior_generator.grid_priors(pyramid.shapes, device="cpu")
    levels = []
    for own_priors, *outputs in zip(priors, *detector.outputs(pyramid), strict=True):
        logits, deltas, *qualities = (flatten_levels([output]).flatten() for output in outputs)
        # Padding gives every level `nms_pre` slots, whatever the image's size.
        scores, pairs = F.pad(logits.sigmoid(), (0, cfg["nms_pre"]), value=EMPTY).topk(cfg["nms_pre"])
        filled = scores > 0
        places = pairs // classes * filled
        for quality in qualities:  # such as FCOS's centerness
            scores = scores * quality[places].sigmoid()
        levels.append((own_priors[places], deltas.view(-1, 4)[places], scores.where(filled, EMPTY), pairs % classes))
    all_priors, deltas, scores, labels = map(torch.cat, zip(*levels, strict=True))
    boxes = head.bbox_coder.decode(all_priors, deltas)[None]
    if head.bbox_coder.clip_border:
        boxes = clip(boxes, pyramid.sizes)
    large = (boxes[..., 2:] - boxes[..., :2] > cfg.get("min_bbox_size", -1)).all(-1)
    by_class = scores.where(large & (labels == torch.arange(classes)[:, None]), EMPTY)
    return select_boxes(boxes[:, None].expand(-1, classes, -1, -1), by_class[None], cfg)
