"""Judging a detector on images without labels, by what it finds again in their mirror images."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mmda.formats import Detections
from mmda.geometry import iou, nested
from mmda.tiling.seams import chosen

Views = tuple[Detections, Detections]  # of an image, and of its mirror image turned back

MARGIN = 0.03  # the smallest relative change that is called
FEWEST_IMAGES = 16
SURE, FOLD, ERRORS = 0.5, 3, 3  # a class is flagged if its boxes over SURE change FOLD times, and by ERRORS errors
FAINT = 0.01  # a score under which a model finds nothing to speak of
# Measured by tools/benchmarks/verdict.py; see docs/verdict.md.
RELIABILITY = (
    "On a real-fog test set, this verdict was right for 92% of 372 pairs of models that differ by 3 AP50 or more, "
    "and wrong for 5%."
)


def confirmed_objects(views: Views) -> float:
    """A soft count of the distinct objects that are found twice, surely and in the same place.

    A box counts its score, times the best score times IoU of its class in the second view. One that
    nests with a surer box counts nothing: a model whose boxes have multiplied confirms those too.
    """
    found, again = views
    overlap = iou(found.boxes, again.boxes)
    match = (overlap >= 0.5) & (found.labels[:, None] == again.labels)
    distinct = ~np.tril(nested(found.boxes, found.boxes), -1).any(1)
    return float((found.scores * distinct) @ (match * overlap * again.scores).max(1, initial=0))


def claimed_objects(views: Views) -> float:
    """What `confirmed_objects` would be if every box were distinct, and found again exactly."""
    return float(views[0].scores @ views[0].scores)


def doubt(views: Views) -> float:
    """How much of what the detector sees in an image it cannot confirm."""
    return float(views[0].scores.sum()) - confirmed_objects(views)


def label_free_score(model: Sequence[Views]) -> tuple[float, np.ndarray]:
    """Confirmed objects an image (like recall) times their share of the claimed ones (like precision).

    Also returns each image's pull on that score, whose spread gives its standard error.
    """
    confirmed, claimed = (np.array([count(views) for views in model]) for count in (confirmed_objects, claimed_objects))
    share = confirmed.mean() / max(claimed.mean(), 1e-9)
    return float(confirmed.mean() * share), 2 * share * confirmed - share**2 * claimed


def judge(before: Sequence[Views] | None, after: Sequence[Views], classes: Sequence[str] = ()) -> dict[str, Any]:
    """Whether adaptation "helped" or "hurt", from both models' views of the same target images."""
    verdict: dict[str, Any] = {"outcome": "cannot tell", "images": len(after)}
    if not after:
        return verdict | {"reason": "The run used no target images."}
    if before is None:
        return verdict | {"reason": "There is no source-only model to compare with: see baseline in the config."}
    verdict |= _compared(before, after)
    verdict["per_class"] = {name: _of_class(before, after, label) for label, name in enumerate(classes)}
    change = f"from {verdict['before']:.2f} to {verdict['after']:.2f}"
    reason = f"The score of confirmed objects went {change}, on {len(after)} target images."
    if len(after) < FEWEST_IMAGES:
        return verdict | {"reason": f"{reason} A verdict needs {FEWEST_IMAGES} images."}
    if verdict["outcome"] == "cannot tell":
        return verdict | {"reason": f"{reason} That change is too small to call."}
    return verdict | {"reason": reason, "reliability": RELIABILITY}


def class_warnings(verdict: Mapping[str, Any]) -> list[str]:
    advice = {
        "multiplied": "They may be objects that it missed, or false boxes: look at some.",
        "vanished": "They may have been false boxes, or the class is lost: look at some.",
    }
    return [
        f"The boxes of {name!r} {own['flag']}: {own['sure_after']} score {SURE} or more in {verdict['images']} target "
        f"images, where the source-only model has {own['sure_before']}. {advice[own['flag']]}"
        for name, own in verdict.get("per_class", {}).items()
        if own["flag"]
    ]


def _compared(before: Sequence[Views], after: Sequence[Views]) -> dict[str, Any]:
    (old, old_pulls), (new, new_pulls) = label_free_score(before), label_free_score(after)
    error = (new_pulls - old_pulls).std(ddof=1) / np.sqrt(len(after)) if len(after) >= FEWEST_IMAGES else np.inf
    clear = abs(new - old) > max(error, MARGIN * max(old, new), FAINT)
    return {"outcome": ("helped" if new > old else "hurt") if clear else "cannot tell", "before": old, "after": new}


def _of_class(before: Sequence[Views], after: Sequence[Views], label: int) -> dict[str, Any]:
    own = [[(chosen(found, found.labels == label), again) for found, again in model] for model in (before, after)]
    old, new = (sum(int(np.count_nonzero(found.scores >= SURE)) for found, _ in model) for model in own)
    changed = max(old, new) >= FOLD * min(old, new) and abs(new - old) > ERRORS * np.sqrt(old + new)
    flag = ("multiplied" if new > old else "vanished") if changed else None
    return _compared(*own) | {"sure_before": old, "sure_after": new, "flag": flag}
