"""Soft distillation from the teacher, as in ALDI++ (Kay et al., 2024)."""

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.datasets.batch import Boxes, ImageBatch
from mmda.models.detectors.faster_rcnn import BatchedFasterRCNN
from mmda.models.layers.pyramid import Pyramid
from mmda.models.losses.masked import masked_mean
from mmda.models.roi_heads.roi_head import RoIs, class_deltas
from mmda.models.self_training.pseudo_labels import count_labels, required, sure_boxes


@MODELS.register_module()
class SoftDistillation(nn.Module):
    """The teacher's outputs on the weak view are the student's targets on the strong one.

    The views share their geometry, and both models score the same anchors and RoIs. The teacher's
    boxes above `threshold` only steer which ones. `burn_in` is a fraction of the run.
    """

    def __init__(self, *, burn_in: float, threshold: float) -> None:
        super().__init__()
        self.burn_in, self.threshold = burn_in, threshold

    def forward(
        self, student: BatchedFasterRCNN, teacher: BatchedFasterRCNN | None, strong: Pyramid, batch: ImageBatch
    ) -> tuple[dict[str, Tensor], RoIs]:
        teacher = required(teacher, "model.teacher")
        with torch.no_grad():
            (weak,) = teacher.extract([batch])
            labels = sure_boxes(teacher.detect(weak), self.threshold)
        rpn_losses = _distil_rpn(student, teacher, strong, weak, labels)
        roi_losses, rois = _distil_roi_head(student, teacher, strong, weak, labels)
        return {**rpn_losses, **roi_losses, "pseudo_labels": count_labels(labels)}, rois


def _distil_rpn(
    student: BatchedFasterRCNN, teacher: BatchedFasterRCNN, strong: Pyramid, weak: Pyramid, labels: Boxes
) -> dict[str, Tensor]:
    rpn = student.rpn_head
    drawn = rpn.sample(strong, torch.cat(rpn.anchors(strong)), labels, student.data_preprocessor.pad_size_divisor)
    their_logits, their_deltas = teacher.rpn_head.score(teacher.rpn_head.gated(weak), drawn.indices)
    logits, deltas = rpn.score(rpn.gated(strong), drawn.indices)
    objectness = F.binary_cross_entropy_with_logits(logits, their_logits.sigmoid(), reduction="none")
    return {
        "loss_target_rpn_cls": masked_mean(objectness, drawn.valid),
        "loss_target_rpn_bbox": masked_mean((deltas - their_deltas).abs().mean(-1), drawn.positive),
    }


def _distil_roi_head(
    student: BatchedFasterRCNN, teacher: BatchedFasterRCNN, strong: Pyramid, weak: Pyramid, labels: Boxes
) -> tuple[dict[str, Tensor], RoIs]:
    head = student.roi_head
    boxes, drawn = head.sample(student.propose(strong), labels)
    their_logits, their_deltas = teacher.roi_head.classify(teacher.roi_head.embed(weak, boxes))
    vectors = head.embed(strong, boxes)
    logits, deltas = head.classify(vectors)
    classes = their_logits.argmax(-1)
    foreground = drawn.valid & (classes < head.bbox_head.num_classes)
    entropy = -(their_logits.softmax(-1) * logits.log_softmax(-1)).sum(-1)
    error = class_deltas(deltas - their_deltas, classes).abs().sum(-1)
    losses = {
        "loss_target_cls": masked_mean(entropy, drawn.valid),
        "loss_target_bbox": masked_mean(error, foreground, drawn.valid.sum()),
    }
    return losses, RoIs(vectors, drawn.valid)
