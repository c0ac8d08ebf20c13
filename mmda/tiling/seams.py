"""Joining the boxes of overlapping windows, with one box an object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmda.formats.records import Detections
from mmda.geometry import coverage, iou, shared_area
from mmda.tiling.windows import Window

EDGE = 0.01  # of a window's side: a box that ends this near a seam is taken to be cut by it
SAME, INSIDE = 0.5, 0.6  # IoU; and the share of a cut box that lies in another


class View(NamedTuple):
    window: Window
    found: Detections  # in the pixels of the whole image


def chosen(found: Detections, which: np.ndarray) -> Detections:
    return Detections(found.boxes[which], found.scores[which], found.labels[which])


def cut_by_seam(view: View, area: Window) -> np.ndarray:
    near = np.abs(view.found.boxes - view.window) <= np.tile(view.window.size(), 2) * EDGE + 1
    return (near & np.not_equal(view.window, area)).any(1)


def join(views: Sequence[View], area: Window) -> Detections:
    """Best first. A box gives way to a better one of its class from another window. A cut one counts for half."""
    windows, cut = np.array([view.window for view in views]), [cut_by_seam(view, area) for view in views]
    ranks = [view.found.scores * np.where(own, 0.5, 1) for view, own in zip(views, cut, strict=True)]
    kept = []
    for number, (window, found) in enumerate(views):
        beaten = np.zeros(len(found.scores), bool)
        for other in np.flatnonzero(shared_area(windows, np.array(window)) > 0).tolist():
            if other != number:
                theirs = views[other].found
                near = np.flatnonzero(shared_area(theirs.boxes, np.array(window)) > 0)
                same = iou(theirs.boxes[near], found.boxes) > SAME
                same |= (coverage(theirs.boxes[near], found.boxes) > INSIDE) & cut[number]
                better = (np.greater_equal if other < number else np.greater)(ranks[other][near, None], ranks[number])
                beaten |= (same & better & (theirs.labels[near, None] == found.labels)).any(0)
        kept.append(chosen(found, ~beaten))
    joined = Detections(*(np.concatenate([getattr(own, part) for own in kept]) for part in Detections.__slots__))
    return chosen(joined, np.argsort(-joined.scores, kind="stable"))
