"""AP as pycocotools computes it for boxes, over all areas."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmda.errors import InputError
from mmda.formats.records import ANY_CLASS, Detections, LabelSet
from mmda.scoring.matching import THRESHOLDS, covered, match, rank_in_group

MOST_DETECTIONS = 100  # of one class in one image, unless an image has more objects than that
_RECALLS = np.linspace(0, 1, 101)


class Judged(NamedTuple):
    """One class's detections, best first. One that is neither a hit nor a miss lies in a region to ignore."""

    scores: np.ndarray  # (D,)
    hits: np.ndarray  # (D, T): at each IoU threshold
    misses: np.ndarray  # (D, T)
    objects: int


def score_detections(labels: LabelSet, detections: Sequence[Detections]) -> dict[str, Any]:
    """AP, AP50 and AP75 from 0 to 100, overall and under "per_class".

    `detections` has one item an image, in order, with labels that index `labels.classes`. A class with no
    labelled boxes scores None and is left out of the means.
    """
    judged = dict(zip(labels.classes, judge_detections(labels, detections), strict=True))
    curves = {name: [average_precision(own)] if own.objects else [] for name, own in judged.items()}
    per_class = {name: {**_summary(curves[name]), "boxes": own.objects} for name, own in judged.items()}
    return {**_summary([ap for own in curves.values() for ap in own]), "per_class": per_class}


def judge_detections(labels: LabelSet, detections: Sequence[Detections]) -> list[Judged]:
    """For each class."""
    if len(detections) != len(labels.images):
        raise ValueError(f"Got detections for {len(detections)} images, and labels for {len(labels.images)}.")
    count = len(labels.classes)
    images, classes, boxes = _flatten(detections)
    scores = np.concatenate([np.empty(0), *(found.scores for found in detections)])
    if len(classes) and not 0 <= classes.min() <= classes.max() < count:
        raise ValueError(f"A detection's label is not an index into the {count} classes.")
    if not (np.isfinite(scores).all() and np.isfinite(boxes).all()):
        raise InputError("A detection has a score or a coordinate that is not a finite number.")

    groups = images * count + classes
    by_score = np.argsort(-scores, kind="stable")  # ties stay in image order, then in the order given
    order = by_score[np.argsort(groups[by_score], kind="stable")]
    if all(len(image.crowd) - np.count_nonzero(image.crowd) <= MOST_DETECTIONS for image in labels.images):
        order = order[rank_in_group(groups[order]) < MOST_DETECTIONS]
    images, groups, boxes = images[order], groups[order], boxes[order]

    true_images, true_classes, true_boxes = _flatten(labels.images)
    true_groups = true_images * count + true_classes
    crowd = np.concatenate([np.empty(0, bool), *(image.crowd for image in labels.images)])
    for_all = true_classes == ANY_CLASS
    objects, for_one = ~crowd & ~for_all, crowd & ~for_all
    hits = match(groups, boxes, true_groups[objects], true_boxes[objects])
    excused = covered(groups, boxes, true_groups[for_one], true_boxes[for_one])
    excused |= covered(images, boxes, true_images[for_all], true_boxes[for_all])
    misses = ~hits & ~excused

    # Rows of hits and misses, by class and then best first.
    row = np.full(len(scores), -1)
    row[order] = np.arange(len(order))
    ranked = by_score[row[by_score] >= 0]
    ranked = ranked[np.argsort(classes[ranked], kind="stable")]
    rows = np.split(row[ranked], np.searchsorted(classes[ranked], np.arange(1, count)))
    totals = np.bincount(true_classes[objects], minlength=count).tolist()
    return [Judged(scores[order[own]], hits[own], misses[own], total) for own, total in zip(rows, totals, strict=False)]


def _flatten(items: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The image index, label and corners of every box."""
    images = np.repeat(np.arange(len(items)), [len(item.labels) for item in items])
    labels = np.concatenate([np.empty(0, np.int64), *(item.labels for item in items)]).astype(np.int64)
    boxes = np.concatenate([np.empty((0, 4)), *(np.reshape(item.boxes, (-1, 4)) for item in items)])
    return images, labels, boxes


def average_precision(judged: Judged) -> np.ndarray:
    """One class's AP at each threshold. Precision peaks at hits, so the curve needs only those."""
    result = np.zeros(len(THRESHOLDS))
    for threshold, (hit, miss) in enumerate(zip(judged.hits.T, judged.misses.T, strict=True)):
        place = np.flatnonzero(hit[hit | miss]) + 1
        found = np.arange(1, len(place) + 1)
        precision = np.maximum.accumulate((found / place)[::-1])[::-1]
        result[threshold] = np.append(precision, 0)[np.searchsorted(found / judged.objects, _RECALLS)].mean()
    return result


def _summary(curves: list[np.ndarray]) -> dict[str, float | None]:
    if not curves:
        return dict.fromkeys(("AP", "AP50", "AP75"))
    mean = 100 * np.mean(curves, axis=0)
    return {"AP": float(mean.mean()), "AP50": float(mean[0]), "AP75": float(mean[5])}
