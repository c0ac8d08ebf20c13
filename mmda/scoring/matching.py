"""COCO's greedy matching of detections to labelled boxes, for all images and thresholds at once.

A group is the boxes that may meet: one class in one image. D is detections, T is IoU thresholds.
"""

from itertools import pairwise

import numpy as np

from mmda.geometry import paired_coverage, paired_iou

THRESHOLDS = np.linspace(0.5, 0.95, 10)
_PAIRS_AT_ONCE = 1 << 17  # bounds memory on crowded sets, and stays in the processor's cache


def rank_in_group(groups: np.ndarray) -> np.ndarray:
    """0, 1, 2... within each run of a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def match(groups: np.ndarray, boxes: np.ndarray, true_groups: np.ndarray, true_boxes: np.ndarray) -> np.ndarray:
    """(D, T): whether each detection claims a labelled box. They are sorted by group, then best first."""
    found, true, iou = _overlaps(groups, boxes, true_groups, true_boxes, crowd=False)
    # Groups do not interact, so round n settles the nth contender of every group.
    contenders, inverse = np.unique(found, return_inverse=True)
    rounds = rank_in_group(groups[contenders])[inverse]
    order = np.lexsort((true, iou, found, rounds))  # a detection's last pair is its first choice
    found, true, iou = found[order], true[order], iou[order]
    matched = np.zeros((len(boxes), len(THRESHOLDS)), dtype=bool)
    taken = np.zeros((len(true_boxes), len(THRESHOLDS)), dtype=bool)
    for start, stop in pairwise([0, *np.cumsum(np.bincount(rounds)).tolist()]):
        free = (iou[start:stop, None] >= THRESHOLDS) & ~taken[true[start:stop]]
        firsts = np.flatnonzero(np.diff(found[start:stop], prepend=-1))
        choices = np.maximum.reduceat(np.where(free, np.arange(start, stop)[:, None], -1), firsts)
        row, threshold = np.nonzero(choices >= 0)
        pair = choices[row, threshold]
        matched[found[pair], threshold] = taken[true[pair], threshold] = True
    return matched


def covered(groups: np.ndarray, boxes: np.ndarray, region_groups: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(D, T): whether enough of each detection lies in one region to ignore."""
    found, _, share = _overlaps(groups, boxes, region_groups, regions, crowd=True)
    most = np.zeros(len(boxes))
    np.maximum.at(most, found, share)
    return most[:, None] >= THRESHOLDS


def _overlaps(
    groups: np.ndarray, boxes: np.ndarray, true_groups: np.ndarray, true_boxes: np.ndarray, *, crowd: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Detection index, labelled index and IoU of the pairs in one group that reach the lowest threshold."""
    # Sorted by group, then from left to right, so that a detection meets only the boxes in its reach.
    low, spread = true_boxes[:, 0].min(initial=0), np.ptp(np.append(true_boxes[:, 0], 0)) + 2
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
    found, true, iou = map(np.concatenate, zip(*parts, strict=True))
    return found, true, iou
