"""What goes wrong at IoU 0.5 once each class has its threshold: the confusions, and the worst cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmda.formats.records import LabelSet
from mmda.geometry import area
from mmda.scoring.contest import Boxes, Contest, Outcome
from mmda.scoring.matching import NOTHING, THRESHOLDS, match, overlaps, rank_in_group

WORST = 8  # of each kind


def mistakes(
    labels: LabelSet, contest: Contest, outcome: Outcome, thresholds: Sequence[float | None]
) -> dict[str, Any]:
    """A class with no threshold keeps all of its boxes, as it does in `Detector`."""
    lowest = np.array([-np.inf if own is None else own for own in thresholds])
    kept = contest.scores >= lowest[contest.found.classes]
    is_found = np.append(kept, False)[outcome.finders]  # NOTHING is the last
    missed = contest.true.take(np.flatnonzero(outcome.counted & ~is_found))
    rows = np.flatnonzero(kept & outcome.misses[:, 0])
    rows = rows[np.lexsort((-contest.scores[rows], contest.found.images[rows]))]
    false, scores = contest.found.take(rows), contest.scores[rows]

    takers, taken = _mistaken(false, missed)
    background = len(labels.classes)
    lies_on, taken_for = np.full(len(rows), background), np.full(len(missed.classes), background)
    lies_on[takers], taken_for[taken] = missed.classes[taken], false.classes[takers]
    hits, unseen = contest.true.classes[is_found], taken_for == background
    labelled = np.concatenate([hits, lies_on, missed.classes[unseen]])
    found = np.concatenate([hits, false.classes, taken_for[unseen]])
    cells, counts = np.unique(labelled * (background + 1) + found, return_counts=True)

    names = [*labels.classes, None]

    def case(boxes: Boxes, row: int, true: int, guess: int) -> dict[str, Any]:
        image = int(boxes.images[row])
        place = {"image": labels.images[image].name, "index": image, "box": boxes.corners[row].round(1).tolist()}
        return place | {"labelled": names[true], "found": names[guess]}

    # A stray box of a class that nobody labelled may well be right.
    doubted = np.flatnonzero(np.isin(false.classes, contest.true.classes[outcome.counted]) | (lies_on != background))
    return {
        "confusions": [
            {"labelled": names[cell // len(names)], "found": names[cell % len(names)], "boxes": count}
            for cell, count in zip(cells.tolist(), counts.tolist(), strict=True)
        ],
        "worst": {
            "misses": [
                case(missed, row, missed.classes[row], taken_for[row])
                for row in _in_turn(missed.classes, area(missed.corners))
            ],
            "false_boxes": [
                case(false, row, lies_on[row], false.classes[row]) | {"score": float(scores[row])}
                for row in doubted[_in_turn(false.classes[doubted], scores[doubted])]
            ],
        },
    }


def _mistaken(false: Boxes, missed: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """False boxes that lie on a missed object, which is then of another class, and those objects."""
    pairs = overlaps(false.images, false.corners, missed.images, missed.corners)
    everything = np.ones(len(missed.images), bool)
    contenders, claims = match(false.images, pairs, everything, ~everything, THRESHOLDS[:1])
    succeeded = claims[:, 0] != NOTHING
    return contenders[succeeded], claims[succeeded, 0]


def _in_turn(classes: np.ndarray, badness: np.ndarray) -> np.ndarray:
    """Each class's worst, then each one's second worst, so that a common class does not hide a rare one."""
    order = np.lexsort((-badness, classes))
    turns = rank_in_group(classes[order])
    order, turns = order[turns < WORST], turns[turns < WORST]
    return order[np.lexsort((-badness[order], turns))[:WORST]]
