"""What a threshold does to one class at IoU 0.5: precision and recall from 0 to 100, of the boxes at or above it."""

from typing import Any

import numpy as np

from mmda.scoring.average_precision import Judged

STEPS = 50  # of recall along a curve, however many boxes there are
DIGITS = range(3, 10)


def best_and_curve(judged: Judged) -> tuple[dict[str, float | None], dict[str, Any]]:
    """The threshold of best F1 with its precision and recall, and a bounded number of such points, as three lists."""
    scores, hits, misses = judged.scores, judged.hits[:, 0], judged.misses[:, 0]
    if not hits.any():
        nothing = 0.0 if judged.objects else None
        best = {"threshold": None, "precision": nothing, "recall": nothing}
        return best, {key: [] for key in best}
    found, counted = np.cumsum(hits), np.cumsum(hits | misses)
    # A threshold cannot part tied scores, so it ends at the last of them.
    ends = np.flatnonzero(np.append(scores[1:] < scores[:-1], True) & (found > 0))
    found, counted = found[ends], counted[ends]
    peak = int(np.argmax(found / (counted + judged.objects)))  # half of F1. Of equals, the highest threshold
    steps = np.searchsorted(found, np.linspace(1, found[-1], STEPS))
    shown = np.unique([*steps, peak, len(ends) - 1])
    points = {"threshold": scores[ends], "precision": 100 * found / counted, "recall": 100 * found / judged.objects}
    below = scores[ends[peak] + 1] if ends[peak] + 1 < len(scores) else -np.inf
    best = {key: float(values[peak]) for key, values in points.items()}
    best["threshold"] = _short(float(scores[ends[peak]]), float(below))
    return best, {key: values[shown].tolist() for key, values in points.items()}


def _short(score: float, below: float) -> float:
    """`score` rounded down to a number that a person can type, and that is still above `below`, in float32 too."""
    for digits in DIGITS:
        short = round(score, digits)
        if short > score:
            short = round(short - 10**-digits, digits)
        if short <= score and np.float32(short) > np.float32(below):
            return short
    return score
