"""What a student learns from a target image.

The teacher sees the weak view and the student the strong one. Both have the same geometry, and
both models score the same anchors and RoIs, which are sampled around the pseudo-labels.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.datasets.batch import PADDING, Boxes, ImageBatch
from mmda.errors import InputError
from mmda.models.detectors.faster_rcnn import BatchedFasterRCNN
from mmda.models.layers.boxes import iou, take
from mmda.models.layers.nms import ScoredBoxes
from mmda.models.layers.pyramid import Pyramid
from mmda.models.layers.sampling import Samples
from mmda.models.losses.masked import masked_mean
from mmda.models.roi_heads.roi_head import RoIs, class_deltas


class Lesson(NamedTuple):
    """The targets for one stage's N samples an image."""

    probabilities: Tensor  # (B, N) objectness for anchors, (B, N, K + 1) for RoIs
    deltas: Tensor  # (B, N, 4)
    regress: Tensor  # (B, N): whether `deltas` count


@MODELS.register_module()
class SoftDistillation(nn.Module):
    """ALDI++ (Kay et al., 2024): the teacher's outputs are the targets.

    Its boxes above `threshold` only steer the sampling. `burn_in` is a fraction of the run.
    """

    def __init__(self, *, burn_in: float, threshold: float) -> None:
        super().__init__()
        self.burn_in, self.threshold = burn_in, threshold

    def forward(
        self,
        student: BatchedFasterRCNN,
        teacher: BatchedFasterRCNN | None,
        strong: Pyramid,
        batch: ImageBatch,
    ) -> tuple[dict[str, Tensor], RoIs]:
        if teacher is None:
            raise InputError(f"{type(self).__name__} needs model.teacher.")
        rpn, head = student.rpn_head, student.roi_head
        with torch.no_grad():
            (weak,) = teacher.extract([batch])
            labels = self.pseudo_labels(teacher.detect(weak), batch.truth)
            anchors = torch.cat(rpn.anchors(strong))
            drawn = rpn.sample(strong, anchors, labels, student.data_preprocessor.pad_size_divisor)
            logits, deltas = teacher.rpn_head.score(teacher.rpn_head.gated(weak), drawn.indices)
            first = Lesson(logits.sigmoid(), deltas, drawn.positive)
            first = self.revise(first, drawn, rpn.coder.encode(anchors[drawn.indices], drawn.truth.boxes))

            boxes, rois = head.sample(student.propose(strong), labels)
            logits, deltas = teacher.roi_head.classify(teacher.roi_head.embed(weak, boxes))
            classes = logits.argmax(-1)
            second = Lesson(logits.softmax(-1), class_deltas(deltas, classes), classes < deltas.shape[2])
            second = self.revise(second, rois, head.coder.encode(boxes, rois.truth.boxes))

        logits, deltas = rpn.score(rpn.gated(strong), drawn.indices)
        objectness = F.binary_cross_entropy_with_logits(logits, first.probabilities, reduction="none")
        losses = {
            "loss_target_rpn_cls": masked_mean(objectness, drawn.valid),
            "loss_target_rpn_bbox": masked_mean((deltas - first.deltas).abs().mean(-1), first.regress),
        }
        vectors = head.embed(strong, boxes)
        logits, deltas = head.classify(vectors)
        error = (class_deltas(deltas, second.probabilities.argmax(-1)) - second.deltas).abs().sum(-1)
        return losses | {
            "loss_target_cls": masked_mean(-(second.probabilities * logits.log_softmax(-1)).sum(-1), rois.valid),
            "loss_target_bbox": masked_mean(error, second.regress & rois.valid, rois.valid.sum()),
            "pseudo_labels": _count(labels),
        }, RoIs(vectors, rois.valid)

    def pseudo_labels(self, found: ScoredBoxes, given: Boxes | None) -> Boxes:
        return Boxes(found.boxes, torch.where(found.scores > self.threshold, found.groups, PADDING))

    def revise(self, lesson: Lesson, samples: Samples, deltas: Tensor) -> Lesson:
        """The teacher's `lesson`, given the `deltas` from each sample to its pseudo-label."""
        return lesson


@MODELS.register_module()
class FusedDistillation(SoftDistillation):
    """The labeller's boxes, fused with the live teacher's.

    A sample on a fused box learns that box. Any other learns the teacher's output, so that an
    object which both have missed is not forced into the background.
    """

    def __init__(self, *, burn_in: float, threshold: float, match_iou: float = 0.5) -> None:
        super().__init__(burn_in=burn_in, threshold=threshold)
        self.match_iou = match_iou

    def pseudo_labels(self, found: ScoredBoxes, given: Boxes | None) -> Boxes:
        """Each labeller's box moves towards the teacher's best match; the teacher adds its sure, unmatched ones."""
        given = _required(given)
        matches = (iou(given.boxes, found.boxes) >= self.match_iou) & (given.labels != PADDING)[..., None]
        score, best = (matches * found.scores[:, None].clamp(min=0)).max(2)
        moved = torch.lerp(given.boxes, take(found.boxes, best), score[..., None])
        own = super().pseudo_labels(found, None)
        added = torch.where(matches.any(1), PADDING, own.labels)
        return Boxes(torch.cat([moved, own.boxes], 1), torch.cat([given.labels, added], 1))

    def revise(self, lesson: Lesson, samples: Samples, deltas: Tensor) -> Lesson:
        probabilities, positive = lesson.probabilities, samples.positive
        if probabilities.dim() == 2:
            probabilities = torch.where(positive, 1.0, probabilities)
        else:
            classes = torch.arange(probabilities.shape[2], device=positive.device)
            probabilities = torch.where(positive[..., None], samples.truth.labels[..., None] == classes, probabilities)
        return Lesson(probabilities, deltas, positive)


@MODELS.register_module()
class FixedLabels(nn.Module):
    """As in DINO Teacher (Lavoie et al., 2025): the labeller's boxes teach classes, but no box regression."""

    def __init__(self, *, burn_in: float) -> None:
        super().__init__()
        self.burn_in = burn_in

    def forward(
        self,
        student: BatchedFasterRCNN,
        teacher: BatchedFasterRCNN | None,
        strong: Pyramid,
        batch: ImageBatch,
    ) -> tuple[dict[str, Tensor], RoIs]:
        labels = _required(batch.truth)
        losses, rois = student.detection_losses(strong, student.propose(strong), labels)
        kept = {"loss_target_rpn_cls": losses["loss_rpn_cls"], "loss_target_cls": losses["loss_cls"]}
        return kept | {"pseudo_labels": _count(labels)}, rois


def _required(labels: Boxes | None) -> Boxes:
    if labels is None:
        raise InputError("This model.self_training needs the boxes of a `labeller`, and the config has none.")
    return labels


def _count(labels: Boxes) -> Tensor:
    """Boxes an image."""
    return (labels.labels >= 0).sum(1).float().mean()
