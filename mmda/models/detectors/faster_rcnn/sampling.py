"""Assigning ground truth to anchors or proposals, and sampling those that the loss sees."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from mmda.errors import InputError
from mmda.geometry import coverage, iou
from mmda.models.layers.boxes import take
from mmda.structures import IGNORED, Boxes

NEGATIVE, UNUSED = -1, -2  # a candidate's match, when it is not the index of a box
BOXES_AT_ONCE = 16  # bounds the memory of an overlap matrix


class Samples(NamedTuple):
    """A fixed number N of slots an image."""

    indices: Tensor  # (B, N) into the candidates
    valid: Tensor  # (B, N)
    positive: Tensor  # (B, N)
    truth: Boxes  # (B, N) matched boxes and labels; meaningless where not positive


class BoxSampler:
    """MMDetection's `MaxIoUAssigner` and `RandomSampler`, batched. Takes their `train_cfg` section."""

    def __init__(self, cfg: dict) -> None:
        assigner, sampler = cfg["assigner"], cfg["sampler"]
        _require("assigner", assigner, type="MaxIoUAssigner", gt_max_assign_all=True)
        _require("assigner", assigner, ignore_wrt_candidates=True)
        _require("sampler", sampler, type="RandomSampler", neg_pos_ub=-1)
        _require("train_cfg", cfg, pos_weight=-1)
        self.positive_iou, self.negative_iou = assigner["pos_iou_thr"], assigner["neg_iou_thr"]
        self.rescue_iou = assigner.get("min_pos_iou", 0.0) if assigner.get("match_low_quality", True) else None
        self.ignore_overlap = assigner.get("ignore_iof_thr", -1)
        self.count = sampler["num"]
        self.max_positives = int(sampler["num"] * sampler["pos_fraction"])
        self.add_truth = sampler.get("add_gt_as_proposals", True)

    def assign(self, candidates: Tensor, usable: Tensor, truth: Boxes) -> Tensor:
        """(B, N): the box that each of `candidates` (B or 1, N, 4) learns, or NEGATIVE, or UNUSED."""
        if self.ignore_overlap > 0:
            for boxes, _, _ in _chunks(truth.boxes, truth.labels == IGNORED):
                usable = usable & (coverage(boxes, candidates).amax(1) <= self.ignore_overlap)
        # Each box's number rides on a float, as a float maximum is far faster than an argmax.
        best = torch.zeros_like(usable, dtype=torch.float32)
        nearest, rescued = torch.zeros_like(best), torch.zeros_like(best)
        slots = truth.labels.shape[1]
        for boxes, real, number in _chunks(truth.boxes, truth.labels >= 0):
            overlaps = iou(boxes, candidates).mul_(usable[:, None].float())
            top = overlaps.amax(1)
            first = slots + 1 - _where_equal(overlaps, top[:, None], slots + 1 - number).amax(1)
            nearest, best = torch.where(top > best, first, nearest), torch.maximum(top, best)
            if self.rescue_iou is not None:  # a box keeps its best candidates, and the last box wins a tie
                peak = overlaps.amax(2, keepdim=True)
                claim = number * ((peak >= self.rescue_iou) & real)
                rescued = torch.maximum(rescued, _where_equal(overlaps, peak, claim).amax(1))
        match = torch.where(best < self.negative_iou, NEGATIVE, UNUSED)
        match = torch.where(best >= self.positive_iou, nearest.long() - 1, match)
        match = torch.where(rescued > 0, rescued.long() - 1, match)
        return torch.where(usable, match, UNUSED)

    def sample(self, match: Tensor, truth: Boxes) -> Samples:
        """Random positives up to their share, then random negatives up to the count."""
        keys = torch.rand(match.shape, device=match.device)
        candidates = match.shape[1]
        drawn, chosen = torch.where(match >= 0, keys, -1).topk(min(self.max_positives, candidates))
        priority = torch.where(match == NEGATIVE, keys, -1)
        priority = priority.scatter_reduce(1, chosen, torch.where(drawn >= 0, drawn + 2, -1), "amax")
        priority, indices = priority.topk(min(self.count, candidates))
        matched = match.gather(1, indices).clamp(min=0)
        found = Boxes(take(truth.boxes, matched), truth.labels.gather(1, matched))
        return Samples(indices, priority >= 0, priority >= 2, found)


def _chunks(boxes: Tensor, chosen: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """A few slots at a time: boxes (B, n, 4), zero unless chosen; `chosen` (B, n, 1); and numbers (n, 1) from 1."""
    slots = torch.arange(chosen.shape[1], device=chosen.device)
    if chosen.device.type == "cpu" and not torch.compiler.is_compiling():
        slots = slots[chosen.any(0)]  # here, looking is free, and most of a teacher's slots are empty
    for start in range(0, len(slots), BOXES_AT_ONCE):
        some = slots[start : start + BOXES_AT_ONCE]
        real = chosen[:, some, None]
        yield boxes[:, some] * real, real, some[:, None].float() + 1


def _where_equal(values: Tensor, level: Tensor, number: Tensor) -> Tensor:
    """`number` where `values` reaches `level`, its upper bound, and 0 elsewhere."""
    return (values - level).sign_().add_(1).mul_(number)


def _require(section: str, cfg: dict, **fixed: object) -> None:
    for key, value in fixed.items():
        if cfg.get(key, value) != value:
            raise InputError(f"The batched heads need {section}.{key}={value!r}, not {cfg[key]!r}.")
