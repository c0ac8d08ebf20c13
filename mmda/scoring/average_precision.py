"""AP as pycocotools computes it for boxes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmda.formats.records import Detections, LabelSet
from mmda.scoring.contest import MOST_DETECTIONS as MOST_DETECTIONS
from mmda.scoring.contest import Contest, Outcome
from mmda.scoring.matching import THRESHOLDS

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
    return summarise(labels.classes, judge_detections(labels, detections))


def judge_detections(labels: LabelSet, detections: Sequence[Detections]) -> list[Judged]:
    """For each class."""
    contest = Contest(labels, detections)
    return by_class(contest, contest.outcome())


def by_class(contest: Contest, outcome: Outcome, *, capped: bool = True) -> list[Judged]:
    """`capped` leaves out what COCO does: all but the best detections of a class in an image."""
    rows = [own[contest.within_cap[own]] for own in contest.rows] if capped else contest.rows
    totals = np.bincount(contest.true.classes[outcome.counted], minlength=len(rows)).tolist()
    return [
        Judged(contest.scores[own], outcome.hits.take(own, axis=0), outcome.misses.take(own, axis=0), total)
        for own, total in zip(rows, totals, strict=True)
    ]


def summarise(classes: Sequence[str], judged: Sequence[Judged]) -> dict[str, Any]:
    curves = [[average_precision(own)] if own.objects else [] for own in judged]
    per_class = {
        name: {**_summary(curve), "boxes": own.objects}
        for name, curve, own in zip(classes, curves, judged, strict=True)
    }
    return {**_summary([ap for own in curves for ap in own]), "per_class": per_class}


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
