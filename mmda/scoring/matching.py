"""COCO's greedy matching of detections to labelled boxes, for all images and thresholds at once.

A group is the boxes that may meet: one class in one image. D is detections, L is labelled boxes, T is IoU thresholds.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mmda.geometry import paired_coverage, paired_iou

THRESHOLDS = np.linspace(0.5, 0.95, 10)
NOTHING = -1
_PAIRS_AT_ONCE = 1 << 17  # bounds memory on crowded sets, and stays in the processor's cache


class Pairs(NamedTuple):
    """A detection and a labelled box, by index, that overlap enough for the lowest threshold."""

    found: np.ndarray
    true: np.ndarray
    overlap: np.ndarray


def rank_in_group(groups: np.ndarray) -> np.ndarray:
    """0, 1, 2... within each run of a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def match(
    groups: np.ndarray, pairs: Pairs, counted: np.ndarray, crowd: np.ndarray, thresholds: np.ndarray = THRESHOLDS
) -> tuple[np.ndarray, np.ndarray]:
    """The detections that have a pair, and for each the labelled box that it claims at each threshold, or NOTHING.

    Detections are sorted by group, then best first. One prefers a box that is `counted` (L,) to any other.
    A `crowd` (L,) can be claimed again and again.
    """
    found, true, overlap = pairs
    # Groups do not interact, so round n settles the nth contender of every group.
    contenders, found = np.unique(found, return_inverse=True)
    rounds = rank_in_group(groups[contenders])[found]
    order = np.lexsort((true, overlap, counted[true], found, rounds))  # a detection's last pair is its first choice
    found, true, overlap = found[order], true[order], overlap[order]
    claims = np.full((len(contenders), len(thresholds)), NOTHING)
    taken = np.zeros((len(counted), len(thresholds)), dtype=bool)
    for start, stop in pairwise([0, *np.cumsum(np.bincount(rounds)).tolist()]):
        free = (overlap[start:stop, None] >= thresholds) & ~taken[true[start:stop]]
        firsts = np.flatnonzero(np.diff(found[start:stop], prepend=-1))
        choices = np.maximum.reduceat(np.where(free, np.arange(start, stop)[:, None], -1), firsts)
        row, threshold = np.nonzero(choices >= 0)
        pair = choices[row, threshold]
        claims[found[pair], threshold] = true[pair]
        taken[true[pair], threshold] = ~crowd[true[pair]]
    return contenders, claims


def overlaps(
    groups: np.ndarray, boxes: np.ndarray, true_groups: np.ndarray, true_boxes: np.ndarray, *, crowd: bool = False
) -> Pairs:
    """Within each group. With a crowd, the overlap is the share of the detection inside it, and not the IoU."""
    if not len(true_boxes):
        return Pairs(np.empty(0, int), np.empty(0, int), np.empty(0))
    # Sorted by group, then from left to right, so that a detection meets only the boxes in its reach.
    low, spread = true_boxes[:, 0].min(initial=0), np.ptp(np.concatenate([true_boxes[:, 0], [0]])) + 2
    by_group = np.lexsort((true_boxes[:, 0], true_groups))
    places = (true_groups * spread + true_boxes[:, 0] - low)[by_group]
    # At an IoU of a half, left edges are no further apart than the detection is wide.
    reach = np.inf if crowd else np.abs(boxes[:, 2] - boxes[:, 0]) + 1
    start, stop = (groups * spread + (boxes[:, 0] - low + side * reach).clip(-0.5, spread - 1.5) for side in (-1, 1))
    first = np.searchsorted(places, start)
    counts = np.searchsorted(places, stop, side="right") - first
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS_AT_ONCE)) + 1
    parts = []
    for chunk in np.split(np.arange(len(groups)), cuts):
        own = counts[chunk]
        found = np.repeat(chunk, own)
        true = by_group[np.arange(len(found)) + np.repeat(first[chunk] - (np.cumsum(own) - own), own)]
        iou = (paired_coverage if crowd else paired_iou)(boxes.take(found, axis=0), true_boxes.take(true, axis=0))
        close = iou >= THRESHOLDS[0]
        parts.append((found[close], true[close], iou[close]))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))
