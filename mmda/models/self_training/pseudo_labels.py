"""Learning from boxes on target images as if they were labels."""

from typing import TypeVar

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.datasets.batch import IGNORED, PADDING, Boxes, ImageBatch
from mmda.errors import InputError
from mmda.models.detectors.faster_rcnn import BatchedFasterRCNN
from mmda.models.layers.boxes import iou, nesting, take
from mmda.models.layers.nms import ScoredBoxes
from mmda.models.layers.pyramid import Pyramid
from mmda.models.roi_heads.roi_head import RoIs

T = TypeVar("T")


@MODELS.register_module()
class LabellerBoxes(nn.Module):
    """The labeller's boxes teach the student, once the fraction `burn_in` of the run is over.

    DINO Teacher (Lavoie et al., 2025) does so without box regression.
    """

    def __init__(self, *, burn_in: float, regress: bool) -> None:
        super().__init__()
        self.burn_in, self.regress = burn_in, regress

    def forward(
        self, student: BatchedFasterRCNN, teacher: BatchedFasterRCNN | None, strong: Pyramid, batch: ImageBatch
    ) -> tuple[dict[str, Tensor], RoIs]:
        labels = self.labels(teacher, batch)
        losses, rois = student.detection_losses(strong, student.propose(strong), labels)
        kept = {k.replace("loss", "loss_target"): v for k, v in losses.items() if self.regress or "bbox" not in k}
        return kept | {"pseudo_labels": count_labels(labels)}, rois

    def labels(self, teacher: BatchedFasterRCNN | None, batch: ImageBatch) -> Boxes:
        return required(batch.truth, "a labeller")


@MODELS.register_module()
class FusedBoxes(LabellerBoxes):
    """The labeller's boxes, fused with those that the live teacher finds in the weak view.

    All else is background. Soft targets there would leave nothing to push a false box down, and
    the teacher's boxes would multiply.
    """

    def __init__(self, *, burn_in: float, regress: bool, threshold: float) -> None:
        super().__init__(burn_in=burn_in, regress=regress)
        self.threshold = threshold

    @torch.no_grad()
    def labels(self, teacher: BatchedFasterRCNN | None, batch: ImageBatch) -> Boxes:
        found = required(teacher, "model.teacher").predict(batch)
        return fuse(super().labels(teacher, batch), found, self.threshold)


def fuse(given: Boxes, found: ScoredBoxes, threshold: float) -> Boxes:
    """Each box of `given` moves up to halfway to the teacher's surest match, and keeps its class.

    A region to ignore, where the labeller was unsure, becomes an object if that match is more likely than not.
    The teacher adds its boxes above `threshold`. Nothing is added or ignored where it nests with an object.
    """
    score, best = ((iou(given.boxes, found.boxes) >= 0.5) * found.scores[:, None].clamp(min=0)).max(2)
    moved = torch.lerp(given.boxes, take(found.boxes, best), score[..., None] / 2)
    labels = torch.where((given.labels == IGNORED) & (score > 0.5), found.groups.gather(1, best), given.labels)
    labels = torch.where((given.labels < 0) & _nested(moved, given), PADDING, labels)
    added = torch.where(_nested(found.boxes, Boxes(moved, labels)), PADDING, sure_boxes(found, threshold).labels)
    labels = torch.where((labels == IGNORED) & _nested(moved, Boxes(found.boxes, added)), PADDING, labels)
    return Boxes(torch.cat([moved, found.boxes], 1), torch.cat([labels, added], 1))


def _nested(boxes: Tensor, others: Boxes) -> Tensor:
    """Whether half of each box lies in an object of `others`, or half of such an object in it."""
    return ((nesting(boxes, others.boxes) > 0.5) & (others.labels >= 0)[:, None]).any(2)


def sure_boxes(found: ScoredBoxes, threshold: float) -> Boxes:
    return Boxes(found.boxes, torch.where(found.scores > threshold, found.groups, PADDING))


def count_labels(labels: Boxes) -> Tensor:
    """Boxes an image."""
    return (labels.labels >= 0).sum(1).float().mean()


def required(part: T | None, name: str) -> T:
    if part is None:
        raise InputError(f"This model.self_training needs {name}, and the config has none.")
    return part
