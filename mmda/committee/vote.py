"""Reading each member's boxes as the user's classes, and averaging those that lie on one object.

K is the user's classes, and N a member's boxes. Every shape is fixed by the inputs', so that ONNX export can trace it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mmda.formats import Detections
from mmda.geometry import paired_iou
from mmda.models.layers.nms import select_boxes
from mmda.structures import EMPTY

SAME_OBJECT = 0.5  # IoU
MIN_SCORE = 0.01  # of a committee's boxes. Calibrated scores run lower than a detector's own
TINY = 1e-6
# Of the mean over the members. In labels, one sure member must not be outvoted by one that misses the object.
# In a finished model only the order of the boxes counts, and agreement tells more.
LABEL_POWER, MODEL_POWER = 2, 1

Found = Sequence[Tensor]  # boxes (N, 4), scores (N,) that may be EMPTY, and labels (N,)


@dataclass(frozen=True)
class ClassMap:
    """How one of the user's classes is read off a member's boxes."""

    sources: Sequence[int] = ()  # the member's own classes that make it up
    weight: float = 0.0  # in the vote
    slope: float = 1.0  # this and `bias` turn a score's logit into that of being right
    bias: float = 0.0
    edges: Sequence[float] = (0.0, 0.0, 0.0, 0.0)  # added to x1, y1, x2, y2, as shares of the box's width and height


def same_classes(count: int) -> list[ClassMap]:
    """For a member that was trained on the user's labels."""
    return [ClassMap([label], 1.0) for label in range(count)]


def logit(scores: Tensor) -> Tensor:
    scores = scores.clamp(TINY, 1 - TINY)
    return (scores / (1 - scores)).log()


def vote(found: Sequence[Found], maps: Sequence[Sequence[ClassMap]], size: Tensor, most: int, power: int) -> Found:
    """Up to `most` boxes, best first, in an image of `size`: width, then height.

    An object's score is the weighted mean, to this `power`, of each member's best on it.
    """
    weights = torch.tensor([[own.weight for own in member] for member in maps], dtype=torch.float32)
    translated = [_translated(own, member, size) for own, member in zip(found, maps, strict=True)]
    ranks = [
        scores * (own / own.max().clamp(min=1)).sqrt()[:, None]
        for (_, scores), own in zip(translated, weights, strict=True)
    ]
    candidates = torch.cat([boxes for boxes, _ in translated], 1)[None], torch.cat(ranks, 1)[None]
    leaders = select_boxes(*candidates, {"nms": {"iou_threshold": SAME_OBJECT}, "max_per_img": most})
    places, labels = leaders.boxes[0], leaders.labels[0]
    shares, corners = [], []
    for (boxes, scores), own in zip(translated, weights, strict=True):
        near = paired_iou(places[:, None], boxes[labels]) > SAME_OBJECT
        score, best = torch.where(near, scores[labels].clamp(min=0), 0).max(1)
        shares.append(own[labels] * score.pow(power))
        corners.append(boxes.flatten(0, 1)[labels * boxes.shape[1] + best])
    share = torch.stack(shares)
    total = share.sum(0)
    pull = (share / total.clamp(min=TINY**2)).pow(1 / power)[..., None]
    boxes = (pull * torch.stack(corners)).sum(0) / pull.sum(0).clamp(min=TINY)
    scores = (total / weights.sum(0).clamp(min=TINY)[labels]).pow(1 / power)
    scores, order = torch.where(leaders.scores[0] > 0, scores, EMPTY).topk(len(scores))
    return boxes[order], scores, labels[order]


def _translated(found: Found, maps: Sequence[ClassMap], size: Tensor) -> tuple[Tensor, Tensor]:
    """Boxes (K, N, 4) and scores (K, N), which are EMPTY for a box of another class."""
    boxes, scores, labels = found
    beyond = max(max(own.sources, default=0) for own in maps) + 1
    table = torch.tensor([[bool(own.weight) and label in own.sources for own in maps] for label in range(beyond + 1)])
    slope, bias = torch.tensor([[own.slope, own.bias] for own in maps], dtype=scores.dtype).T[..., None]
    scores = torch.where(
        table[labels.clamp(max=beyond)].T & (scores >= 0), (slope * logit(scores) + bias).sigmoid(), EMPTY
    )
    sides = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
    moved = boxes + torch.tensor([list(own.edges) for own in maps], dtype=boxes.dtype)[:, None] * sides
    return torch.minimum(moved.clamp(min=0), size.repeat(2)), scores


def vote_on(
    found: Sequence[Detections],
    maps: Sequence[Sequence[ClassMap]],
    size: Sequence[int],
    most: int | None = None,
    power: int = LABEL_POWER,
) -> Detections:
    """`vote` for arrays."""
    padded = [
        (
            torch.tensor(np.append(own.boxes.reshape(-1, 4), np.zeros((1, 4)), 0), dtype=torch.float32),
            torch.tensor(np.concatenate([own.scores, [EMPTY]]), dtype=torch.float32),
            torch.tensor(np.concatenate([own.labels, [0]]), dtype=torch.int64),
        )
        for own in found
    ]
    most = most or sum(len(own.scores) for own in found) + 1
    voted = vote(padded, maps, torch.tensor(size, dtype=torch.float32), most, power)
    boxes, scores, labels = (part.numpy() for part in voted)
    kept = (scores > 0) & (boxes[:, 2:] > boxes[:, :2]).all(1)
    return Detections(boxes[kept].astype(np.float64), scores[kept], labels[kept])
