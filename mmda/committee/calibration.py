"""What the source's labels say about a detector: which of its classes are the user's, and how far to trust it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from mmda.committee.vote import ClassMap, logit, same_classes, vote_on
from mmda.formats import ANY_CLASS, Detections, ImageRecord, LabelSet
from mmda.formats.classes import labels_in
from mmda.geometry import iou
from mmda.scoring.average_precision import Judged, average_precision, judge_detections
from mmda.tiling.seams import chosen

FEWEST = 3  # objects of a class, to judge by
TRUSTED, USEFUL = 60, 10  # AP50 for a full vote, and for any
OWN_WEIGHT = 0.2  # the least for a detector that was trained on the target
ON_OBJECT = 0.4  # IoU. Below the usual, as edges are not yet fitted
CANDIDATES = 6  # of the detector's classes, for each of the user's
TOLERANCE = 0.5  # AP50 that one more class may cost: the target may have more of it than the source
HABIT = 0.03  # of a box's side. Labels of one kind of object differ by that much from set to set, so it is left alone


class Trial(NamedTuple):
    """Of one of the user's classes."""

    map: ClassMap
    ap50: float | None = None  # None if there were too few objects


def calibrate(
    images: Sequence[ImageRecord], classes: Sequence[str], found: Sequence[Detections], names: Sequence[str]
) -> list[Trial]:
    """`found` is for `images`, and has the classes `names`."""
    folded = [name.casefold() for name in names]
    namesakes = [[number for number, own in enumerate(folded) if own == name.casefold()] for name in classes]
    return [_trial([_only(record, label) for record in images], found, own) for label, own in enumerate(namesakes)]


def calibrate_own(images: Sequence[ImageRecord], classes: int, found: Sequence[Detections]) -> list[ClassMap]:
    """For a detector that learnt the user's classes and edges: only its scores and weights, and it keeps a vote."""
    maps = []
    for label, plain in enumerate(same_classes(classes)):
        own = _trial([_only(record, label) for record in images], _of_classes(found, [label]), [label]).map
        fitted = replace(plain, weight=max(own.weight, OWN_WEIGHT), slope=own.slope, bias=own.bias)
        maps.append(fitted if own.sources else plain)
    return maps


def by_name(classes: Sequence[str], names: Sequence[str], aliases: Mapping[str, str], sure: float) -> list[ClassMap]:
    """Without labels: a detector's class `names` are taken at their word, and its score `sure` becomes a half."""
    labels = labels_in(classes, names, aliases)
    sources = [[number for number, own in enumerate(labels) if own == label] for label in range(len(classes))]
    return [ClassMap(own, float(bool(own)), bias=math.log((1 - sure) / sure)) for own in sources]


def calibrate_on_seeds(
    images: Sequence[ImageRecord],
    classes: Sequence[str],
    found: Sequence[Detections],
    names: Sequence[str],
    sure: float,
    named: Sequence[ClassMap],
) -> list[Trial]:
    """`calibrate`, where the boxes of `images` are another model's. A class with sources in `named` keeps them.

    That model misses objects, so only sure boxes that lie on one of its own are judged. Nor does it say
    what a score means, or where an edge lies.
    """
    pairs = zip(found, (record.boxes[~record.crowd] for record in images), strict=True)
    judged = [chosen(own, (own.scores >= sure) & (iou(own.boxes, seeds) >= ON_OBJECT).any(1)) for own, seeds in pairs]
    return [
        trial._replace(map=own if own.sources else replace(own, sources=trial.map.sources, weight=trial.map.weight))
        for trial, own in zip(calibrate(images, classes, judged, names), named, strict=True)
    ]


def _only(record: ImageRecord, label: int) -> ImageRecord:
    own = np.isin(record.labels, [label, ANY_CLASS])
    return replace(record, boxes=record.boxes[own], labels=record.labels[own].clip(max=0), crowd=record.crowd[own])


def _trial(images: list[ImageRecord], found: Sequence[Detections], namesakes: Sequence[int]) -> Trial:
    if sum(np.count_nonzero(~record.crowd) for record in images) < FEWEST:
        return Trial(ClassMap())

    def judged(own: ClassMap) -> Judged:
        pairs = zip(_of_classes(found, own.sources), images, strict=True)
        boxes = [vote_on([each], [[own]], (record.width, record.height)) for each, record in pairs]
        return judge_detections(LabelSet("", [""], images), boxes)[0]

    votes = Counter(_pairs(images, found)[2].tolist())
    best, ap50 = ClassMap(weight=1.0), 0.0
    for label in dict.fromkeys([*(label for label, count in votes.most_common(CANDIDATES) if count > 1), *namesakes]):
        wider = replace(best, sources=[*best.sources, label])
        if (score := 100 * average_precision(judged(wider))[0]) > max(ap50 - TOLERANCE, 0):
            best, ap50 = wider, max(score, ap50)
    if not best.sources:
        return Trial(ClassMap(), 0.0)
    moved = replace(best, edges=_edges(*_pairs(images, _of_classes(found, best.sources))[:2]))
    best, rows = max(((own, judged(own)) for own in (best, moved)), key=lambda pair: average_precision(pair[1]).mean())
    ap50, (slope, bias) = float(100 * average_precision(rows)[0]), _platt(rows)
    weight = min(ap50 / TRUSTED, 1) ** 2 if ap50 >= USEFUL else 0.0
    return Trial(replace(best, weight=weight, slope=slope, bias=bias), ap50)


def _of_classes(found: Sequence[Detections], labels: Sequence[int]) -> list[Detections]:
    return [chosen(own, np.isin(own.labels, labels)) for own in found]


def _pairs(images: Sequence[ImageRecord], found: Sequence[Detections]) -> list[np.ndarray]:
    """The objects that have a box on them, the surest such box, and its label."""
    parts = [(np.empty((0, 4)), np.empty((0, 4)), np.empty(0, int))]
    for record, own in zip(images, found, strict=True):
        objects = record.boxes[~record.crowd]
        scores = (iou(objects, own.boxes) >= ON_OBJECT) * own.scores
        if (hit := scores.any(1)).any():
            best = scores[hit].argmax(1)
            parts.append((objects[hit], own.boxes[best], own.labels[best]))
    return [np.concatenate(own) for own in zip(*parts, strict=True)]


def _edges(objects: np.ndarray, boxes: np.ndarray) -> list[float]:
    """The usual offset of each edge, less what may be chance or habit."""
    offsets = (objects - boxes) / np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    usual = np.median(offsets, 0)
    doubt = HABIT + offsets.std(0) / np.sqrt(len(offsets))
    return (np.sign(usual) * (np.abs(usual) - doubt).clip(min=0)).tolist()


def _platt(rows: Judged) -> tuple[float, float]:
    """Logistic regression by Newton's method, with a weak pull towards leaving the scores as they are."""
    counted = rows.hits[:, 0] | rows.misses[:, 0]
    logits = logit(torch.from_numpy(rows.scores[counted])).numpy()
    inputs, unchanged = np.column_stack([logits, np.ones_like(logits)]), np.array([1.0, 0.0])
    fit = np.zeros(2)
    for _ in range(20):
        chance = (1 + np.tanh(inputs @ fit / 2)) / 2
        gradient = inputs.T @ (chance - rows.hits[counted, 0]) + fit - unchanged
        fit -= np.linalg.solve(inputs.T * (chance * (1 - chance)) @ inputs + np.eye(2), gradient)
    return max(float(fit[0]), 0.05), float(fit[1])  # a higher score is never worse
