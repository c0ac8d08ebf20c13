"""Judging a detector on images without labels, by what it finds again in their mirror images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmda.formats import Detections
from mmda.geometry import iou, nested

Views = tuple[Detections, Detections]  # of an image, and of its mirror image turned back

MARGIN = 0.03  # the smallest relative change that is called
FEWEST_IMAGES = 16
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


def judge(before: Sequence[Views] | None, after: Sequence[Views]) -> dict[str, Any]:
    """Whether adaptation "helped" or "hurt", from both models' views of the same target images."""
    verdict = {"outcome": "cannot tell", "images": len(after), "reliability": RELIABILITY}
    if not after:
        return verdict | {"reason": "The run used no target images."}
    if before is None:
        return verdict | {"reason": "There is no source-only model to compare with: see baseline in the config."}
    (old, old_pulls), (new, new_pulls) = label_free_score(before), label_free_score(after)
    reason = f"The score of confirmed objects went from {old:.2f} to {new:.2f}, on {len(after)} target images."
    verdict |= {"before": old, "after": new}
    if len(after) < FEWEST_IMAGES:
        return verdict | {"reason": f"{reason} A verdict needs {FEWEST_IMAGES} images."}
    error = (new_pulls - old_pulls).std(ddof=1) / np.sqrt(len(after))
    if abs(new - old) <= max(error, MARGIN * max(old, new), FAINT):
        return verdict | {"reason": f"{reason} That change is too small to call."}
    return verdict | {"outcome": "helped" if new > old else "hurt", "reason": reason}
