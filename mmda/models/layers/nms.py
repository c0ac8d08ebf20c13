"""Non-maximum suppression with a fixed number of results."""

import math

import torch
import torchvision
from torch import Tensor

from mmda.errors import InputError
from mmda.geometry import iou
from mmda.models.layers.boxes import take
from mmda.structures import EMPTY, ScoredBoxes

ROUNDS = 32


def select_boxes(boxes: Tensor, scores: Tensor, cfg: dict) -> ScoredBoxes:
    """Suppress within each group of `boxes` (B, groups, N, 4), then keep each image's best.

    `cfg` has MMDetection's keys `nms` and `max_per_img`.
    """
    if cfg["nms"].get("type", "nms") != "nms" or cfg["nms"].get("class_agnostic"):
        raise InputError(f"The batched heads need plain NMS, not {cfg['nms']}.")
    if cfg["max_per_img"] < 0:
        raise InputError(f"max_per_img must be 0 or more, not {cfg['max_per_img']}.")
    wanted = min(cfg["max_per_img"], scores.shape[1] * scores.shape[2])
    kept = _suppress(boxes, scores, cfg["nms"]["iou_threshold"], wanted)
    scores, group_size = torch.where(kept, scores, EMPTY).flatten(1), scores.shape[2]
    scores, indices = scores.topk(wanted)
    chosen = torch.where(scores[..., None] >= 0, take(boxes.flatten(1, 2), indices), 0)
    return ScoredBoxes(chosen, scores, indices // group_size)


def _suppress(boxes: Tensor, scores: Tensor, threshold: float, wanted: int) -> Tensor:
    compiling = torch.compiler.is_compiling()
    if boxes.device.type == "cpu":
        return (_best_survivors_op if compiling else best_survivors)(boxes, scores, threshold, wanted)
    suppress = survivors_by_matrix if compiling else survivors
    return suppress(boxes.flatten(0, 1), scores.flatten(0, 1), threshold).view_as(scores)


def survivors(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """Which of `boxes` (M, N, 4) greedy NMS keeps in each of the M rows."""
    kept = torch.zeros_like(scores, dtype=torch.bool)
    for row in range(scores.shape[0]):
        (filled,) = torch.where(scores[row] >= 0)
        kept[row, filled[torchvision.ops.nms(boxes[row, filled], scores[row, filled], threshold)]] = True
    return kept


def best_survivors(boxes: Tensor, scores: Tensor, threshold: float, wanted: int) -> Tensor:
    """At least the `wanted` best survivors of each image's `boxes` (B, groups, N, 4).

    No box is suppressed by a worse one, so the worst need no look. NMS is quadratic, and this skips most of it.
    """
    kept = scores.new_zeros(scores.shape, dtype=torch.bool)
    for own_boxes, own_scores, own_kept in zip(boxes, scores, kept, strict=True):
        filled, depth = own_scores[own_scores >= 0], int(1.5 * wanted) + 1
        while True:
            lowest = filled.topk(depth, sorted=False).values.min() if depth < len(filled) else 0.0
            leading = own_scores >= lowest
            (groups,) = torch.where(leading.any(1))
            own_kept[groups] = survivors(own_boxes[groups], own_scores.where(leading, EMPTY)[groups], threshold)
            if depth >= len(filled) or (found := int(own_kept.sum())) >= wanted:
                break
            depth = math.ceil(depth * max(1.1 * wanted / found, 1.5))  # at the rate so far, with a margin
    return kept


# To a compiler, one opaque op with a fixed shape.
_best_survivors_op = torch.library.custom_op("mmda::best_survivors", best_survivors, mutates_args=())
_best_survivors_op.register_fake(lambda boxes, scores, *_: scores.new_empty(scores.shape, dtype=torch.bool))


def survivors_by_matrix(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """`survivors` with no shape that depends on the data, as Cluster-NMS (Zheng et al., 2020).

    It is exact unless a chain of boxes, each suppressing the next, is longer than ROUNDS.
    """
    scores, order = scores.sort(descending=True, stable=True)
    ranked = take(boxes, order)
    suppresses = (iou(ranked, ranked) > threshold).triu(1)
    kept = filled = scores >= 0
    for _ in range(ROUNDS):
        kept = filled & ~(suppresses & kept[..., None]).any(1)
    return torch.zeros_like(kept).scatter(1, order, kept)
