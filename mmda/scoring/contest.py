"""A whole set's detections and labelled boxes as flat arrays, with the pairs of them that overlap."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmda.errors import InputError
from mmda.formats.records import ANY_CLASS, Detections, LabelSet
from mmda.geometry import area
from mmda.scoring.matching import NOTHING, THRESHOLDS, Pairs, match, overlaps, rank_in_group

MOST_DETECTIONS = 100  # of one class in one image, unless an image has more objects than that


class Boxes(NamedTuple):
    images: np.ndarray
    classes: np.ndarray
    corners: np.ndarray

    def take(self, rows: np.ndarray) -> "Boxes":
        return Boxes(*(part.take(rows, axis=0) for part in self))


class Outcome(NamedTuple):
    """A detection that is neither a hit nor a miss lies in a region to ignore."""

    hits: np.ndarray  # (D, T): at each IoU threshold
    misses: np.ndarray  # (D, T)
    counted: np.ndarray  # (L,): the objects that are to be found
    finders: np.ndarray  # (L,): the detection that finds each at the lowest threshold, or NOTHING


class Contest:
    """Detections are sorted by image and class, then best first. So none takes an object from a better one, and
    what becomes of the best does not depend on how many of the others are kept.

    `detections` has one item an image, in order, with labels that index `labels.classes`.
    """

    def __init__(self, labels: LabelSet, detections: Sequence[Detections]) -> None:
        if len(detections) != len(labels.images):
            raise ValueError(f"Got detections for {len(detections)} images, and labels for {len(labels.images)}.")
        count, found = len(labels.classes), _flatten(detections)
        scores = np.concatenate([np.empty(0), *(own.scores for own in detections)])
        if len(scores) and not 0 <= found.classes.min() <= found.classes.max() < count:
            raise ValueError(f"A detection's label is not an index into the {count} classes.")
        if not (np.isfinite(scores).all() and np.isfinite(found.corners).all()):
            raise InputError("A detection has a score or a coordinate that is not a finite number.")

        groups = found.images * count + found.classes
        by_score = np.argsort(-scores, kind="stable")  # ties stay in image order, then in the order given
        ranks = np.argsort(groups[by_score], kind="stable")
        order = by_score[ranks]
        self.found, self.scores, self.groups = found.take(order), scores[order], groups[order]
        best_first = np.empty_like(ranks)
        best_first[ranks] = np.arange(len(ranks))
        by_class = best_first[np.argsort(self.found.classes[best_first], kind="stable")]
        ends = np.cumsum(np.bincount(found.classes, minlength=count))
        self.rows = np.split(by_class, ends)[:count]  # each class's detections, best first

        self.true = _flatten(labels.images)
        self.crowd = np.concatenate([np.empty(0, bool), *(image.crowd for image in labels.images)])
        self.crowd |= self.true.classes == ANY_CLASS
        self.pairs = self._pairs(count)
        dense = any(len(image.crowd) - np.count_nonzero(image.crowd) > MOST_DETECTIONS for image in labels.images)
        self.within_cap = (rank_in_group(self.groups) < MOST_DETECTIONS) | dense

    def _pairs(self, count: int) -> Pairs:
        for_all, true_groups = self.true.classes == ANY_CLASS, self.true.images * count + self.true.classes
        parts = []
        for kind, groups, theirs, crowd in [
            (~self.crowd, self.groups, true_groups, False),
            (self.crowd & ~for_all, self.groups, true_groups, True),
            (for_all, self.found.images, self.true.images, True),
        ]:
            own = overlaps(groups, self.found.corners, theirs[kind], self.true.corners[kind], crowd=crowd)
            parts.append(own._replace(true=np.flatnonzero(kind)[own.true]))
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    def outcome(self, areas: tuple[float, float] | None = None) -> Outcome:
        """With a range of `areas`, an object outside it is ignored, and so is a stray detection outside it."""
        counted = ~self.crowd & _within(self.true.corners, areas)
        contenders, claims = match(self.groups, self.pairs, counted, self.crowd)
        hits = np.zeros((len(self.scores), len(THRESHOLDS)), bool)
        misses = _within(self.found.corners, areas)[:, None].repeat(len(THRESHOLDS), 1)
        hits[contenders] = (claims != NOTHING) & counted[claims]
        misses[contenders] &= claims == NOTHING
        finders, hit = np.full(len(counted), NOTHING), hits[contenders, 0]
        finders[claims[hit, 0]] = contenders[hit]
        return Outcome(hits, misses, counted, finders)


def _within(corners: np.ndarray, areas: tuple[float, float] | None) -> np.ndarray:
    if areas is None:
        return np.ones(len(corners), bool)
    own = area(corners).round(6)  # a side of 32 is not quite that, once added to a corner
    return (areas[0] <= own) & (own <= areas[1])


def _flatten(items: Sequence[Any]) -> Boxes:
    images = np.repeat(np.arange(len(items)), [len(item.labels) for item in items])
    classes = np.concatenate([np.empty(0, np.int64), *(item.labels for item in items)]).astype(np.int64)
    corners = np.concatenate([np.empty((0, 4)), *(np.reshape(item.boxes, (-1, 4)) for item in items)])
    return Boxes(images, classes, corners)
