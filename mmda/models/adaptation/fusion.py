"""Turning a labeller's and a teacher's boxes into labels, with one box an object."""

import torch
from torch import Tensor

from mmda.geometry import iou, nested
from mmda.models.layers.boxes import take
from mmda.structures import IGNORED, PADDING, Boxes, ScoredBoxes

SAME_OBJECT = 0.7  # IoU


def sure_boxes(found: ScoredBoxes, threshold: float) -> Boxes:
    """Those above `threshold` that repeat no surer one: one-to-one matching would learn a repeat as two objects."""
    repeats = (iou(found.boxes, found.boxes) > SAME_OBJECT).tril(-1).any(2)
    return Boxes(found.boxes, torch.where((found.scores > threshold) & ~repeats, found.labels, PADDING))


def fuse(given: Boxes, found: ScoredBoxes, threshold: float) -> Boxes:
    """Each box of `given` moves up to halfway to the teacher's surest match, and keeps its class.

    A region to ignore, where the labeller was unsure, becomes an object if that match is more likely than not.
    The teacher adds its boxes above `threshold`. Nothing is promoted, added or ignored where it nests with an object.
    """
    score, best = ((iou(given.boxes, found.boxes) >= 0.5) * found.scores[:, None].clamp(min=0)).max(2)
    moved = torch.lerp(given.boxes, take(found.boxes, best), score[..., None] / 2)
    unsure = (given.labels == IGNORED) & ~_on_object(moved, given)
    promoted = unsure & (score > 0.5)
    rivals = (nested(moved, moved) | (best[..., None] == best[:, None])) & promoted[:, None]
    promoted = promoted & ~rivals.tril(-1).any(2)  # the labeller's order is best first
    labels = torch.where(promoted, found.labels.gather(1, best), given.labels)
    labels = torch.where((given.labels == IGNORED) & ~unsure, PADDING, labels)
    added = torch.where(_on_object(found.boxes, Boxes(moved, labels)), PADDING, sure_boxes(found, threshold).labels)
    return without_covering_regions(Boxes(torch.cat([moved, found.boxes], 1), torch.cat([labels, added], 1)))


def without_covering_regions(labels: Boxes) -> Boxes:
    """Drop each region to ignore that nests with an object, whose anchors and RoIs it would take out of the loss."""
    covering = (labels.labels == IGNORED) & _on_object(labels.boxes, labels)
    return Boxes(labels.boxes, torch.where(covering, PADDING, labels.labels))


def _on_object(boxes: Tensor, others: Boxes) -> Tensor:
    return (nested(boxes, others.boxes) & (others.labels >= 0)[:, None]).any(2)


def count_labels(labels: Boxes) -> Tensor:
    """Boxes an image."""
    return (labels.labels >= 0).sum(1).float().mean()
