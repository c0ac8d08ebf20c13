"""Soft distillation from the teacher, as in ALDI++ (Kay et al., 2024)."""

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor

from mmda.errors import InputError
from mmda.models.adaptation.fusion import count_labels, sure_boxes
from mmda.models.adaptation.self_training import TeacherBoxes
from mmda.models.detectors.base import Detector
from mmda.models.detectors.faster_rcnn import BatchedFasterRCNN
from mmda.models.detectors.faster_rcnn.roi_head import class_deltas
from mmda.models.losses.masked import masked_mean
from mmda.structures import Boxes, ImageBatch, Pyramid, Step


@MODELS.register_module()
class SoftDistillation(TeacherBoxes):
    """The teacher's outputs on the weak view are the student's targets on the strong one.

    The views share their geometry, and both models score the same anchors and RoIs. The teacher's
    boxes above `threshold` only steer which ones.
    """

    def __init__(self, *, burn_in: float, threshold: float | None = None) -> None:
        super().__init__(burn_in=burn_in, threshold=threshold)

    def attach(self, student: Detector, teacher: Detector | None) -> None:
        if not isinstance(student, BatchedFasterRCNN):
            raise InputError(
                f"SoftDistillation needs a Faster R-CNN, not a {type(student).__name__}. Use TeacherBoxes."
            )
        super().attach(student, teacher)

    def targets(self, batch: ImageBatch) -> None:
        """None: the detector's own losses take hard labels."""

    def _scalars(self, step: Step) -> dict[str, Tensor]:
        with torch.no_grad():
            found, weak = self.teacher.inspect(step.batch)
            labels = sure_boxes(found, self.threshold)
        rpn_losses = _distil_rpn(self.student, self.teacher, step.features, weak, labels)
        roi_losses = _distil_roi_head(self.student, self.teacher, step.features, weak, labels)
        return {**rpn_losses, **roi_losses, "pseudo_labels": count_labels(labels)}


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
) -> dict[str, Tensor]:
    head = student.roi_head
    boxes, drawn = head.sample(student.propose(strong), labels)
    their_logits, their_deltas = teacher.roi_head.classify(teacher.roi_head.embed(weak, boxes))
    logits, deltas = head.classify(head.embed(strong, boxes))
    classes = their_logits.argmax(-1)
    foreground = drawn.valid & (classes < head.bbox_head.num_classes)
    entropy = -(their_logits.softmax(-1) * logits.log_softmax(-1)).sum(-1)
    error = class_deltas(deltas - their_deltas, classes).abs().sum(-1)
    return {
        "loss_target_cls": masked_mean(entropy, drawn.valid),
        "loss_target_bbox": masked_mean(error, foreground, drawn.valid.sum()),
    }
