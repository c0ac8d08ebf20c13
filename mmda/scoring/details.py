"""All that `score` and a run's results say of a set."""

from collections.abc import Sequence
from typing import Any

from mmda.formats.records import Detections, LabelSet
from mmda.scoring.average_precision import by_class, summarise
from mmda.scoring.contest import Contest
from mmda.scoring.mistakes import mistakes
from mmda.scoring.precision_recall import best_and_curve

SIZES = {"AP_small": (0, 32**2), "AP_medium": (32**2, 96**2), "AP_large": (96**2, 1e10)}  # COCO's, in square pixels


def score_in_detail(labels: LabelSet, detections: Sequence[Detections]) -> dict[str, Any]:
    """`score_detections`, with AP by size, each class's threshold of best F1, "curves", "confusions" and "worst"."""
    contest = Contest(labels, detections)
    outcome = contest.outcome()
    scores = summarise(labels.classes, by_class(contest, outcome))
    per_class, curves = scores.pop("per_class"), {}
    # Not capped: a threshold lets every box above it through.
    for name, judged in zip(labels.classes, by_class(contest, outcome, capped=False), strict=True):
        best, curve = best_and_curve(judged)
        per_class[name] |= best
        if judged.objects:
            curves[name] = curve
    for key, areas in SIZES.items():
        of_size = summarise(labels.classes, by_class(contest, contest.outcome(areas)))
        scores[key] = of_size["AP"]
        for name, row in of_size["per_class"].items():
            per_class[name][key] = row["AP"]
    thresholds = [per_class[name]["threshold"] for name in labels.classes]
    return {**scores, "per_class": per_class, "curves": curves, **mistakes(labels, contest, outcome, thresholds)}
