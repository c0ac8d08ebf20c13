"""Judging a detector on images without labels, by what it finds again in their mirror images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmda.formats import Detections

Views = tuple[Detections, Detections]  # of an image, and of its mirror image turned back

MARGIN = 0.05  # the smallest relative change that is called
FEWEST_IMAGES = 16
RELIABILITY = "unmeasured"


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of each box of `first` (M, 4) with each of `second` (N, 4)."""
    a, b = first[:, None], second[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared)


def confirmation(views: Views) -> np.ndarray:
    """For each box of the first view, from 0 to 1: the best score times IoU of its class in the second."""
    found, again = views
    overlap = overlaps(found.boxes, again.boxes)
    match = (overlap >= 0.5) & (found.labels[:, None] == again.labels)
    return (match * overlap * again.scores).max(1, initial=0)


def confirmed_objects(views: Views) -> float:
    """A soft count of the objects that are found twice, surely and in the same place."""
    return float((views[0].scores * confirmation(views)).sum())


def doubt(views: Views) -> float:
    """How much of what the detector sees in an image it cannot confirm."""
    return float(views[0].scores.sum()) - confirmed_objects(views)


def judge(before: Sequence[Views] | None, after: Sequence[Views]) -> dict[str, Any]:
    """Whether adaptation "helped" or "hurt", from both models' views of the same target images."""
    verdict = {"outcome": "cannot tell", "images": len(after), "reliability": RELIABILITY}
    if not after:
        return verdict | {"reason": "The run used no target images."}
    if before is None:
        return verdict | {"reason": "There is no source-only model to compare with: see baseline in the config."}
    old, new = (np.array([confirmed_objects(views) for views in model]) for model in (before, after))
    reason = (
        f"Confirmed objects an image: {old.mean():.2f} before, {new.mean():.2f} after, on {len(new)} target images."
    )
    verdict |= {"before": float(old.mean()), "after": float(new.mean())}
    if len(new) < FEWEST_IMAGES:
        return verdict | {"reason": f"{reason} A verdict needs {FEWEST_IMAGES} images."}
    change = new - old
    noise = 2 * change.std(ddof=1) / np.sqrt(len(change))
    if abs(change.mean()) <= max(noise, MARGIN * max(old.mean(), new.mean()), 0.01):
        return verdict | {"reason": f"{reason} That change is too small to call."}
    return verdict | {"outcome": "helped" if change.mean() > 0 else "hurt", "reason": reason}
