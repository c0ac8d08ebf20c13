"""Checking a draft's boxes against their images."""

from collections.abc import Callable

import numpy as np

from mmda.formats.draft import Draft
from mmda.formats.frames import Frame
from mmda.formats.problems import Problems

_ROUNDING = 0.01  # pixels; labels stored as fractions overshoot the edge by less


def clean(
    draft: Draft, owners: np.ndarray, labels: np.ndarray, frames: list[Frame | None], problems: Problems
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """The boxes in pixels, clipped to the frame they were drawn on; which to keep; and what changed."""
    table = np.array([frame or (0, 0, 1) for frame in frames], dtype=np.float64).reshape(-1, 3)[owners]
    turns = table[:, 2]
    limit = np.tile(np.where(turns[:, None] >= 5, table[:, 1::-1], table[:, :2]), 2)
    given = np.array(draft.corners, dtype=np.float64).reshape(-1, 4)
    finite = np.isfinite(given).all(axis=1)
    for box in np.flatnonzero(~finite).tolist():
        file, line = draft.box_place(box)
        problems.error(file, "a box has a coordinate that is not a finite number", line)
    given[~finite] = 0
    if draft.normalised:
        given *= limit
    elif len(given) and 0 < given.max() <= 1.5 and (given % 1).any():
        file, line = draft.box_place(0)
        problems.error(file, "every box is within one pixel: this format takes pixels, not fractions", line)

    boxes = given.clip(0, limit)
    usable = finite & (limit[:, 0] > 0)
    inside = usable & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    empty = usable & (given[:, 2:] <= given[:, :2]).any(axis=1)
    repeated = _repeats(draft, owners, labels, given, inside)
    keep = inside if draft.keep_repeats else inside & ~repeated
    clipped = keep & (abs(boxes - given) > _ROUNDING).any(axis=1)

    def warning(owner: int, spot: int, what: str, reason: str) -> tuple[str, str, int | None]:
        entry = draft.entries[owner]
        line = draft.box_line(entry.file, spot) if problems.collect else None  # finding it can be slow
        return entry.file, f"{what} on '{entry.name}' {reason}", line

    def of_box(reason: str) -> Callable[[int], tuple[str, str, int | None]]:
        shown = "box ({:g}, {:g}, {:g}, {:g})".format
        return lambda box: warning(draft.owners[box], draft.spots[box], shown(*given[box]), reason)

    changes = {"rotated": int((keep & (turns != 1)).sum())}
    for change, mask, reason in (
        ("clipped", clipped, "is partly outside the image, and was clipped"),
        ("dropped_empty", empty, "has no width or no height, and was dropped"),
        ("dropped_outside", usable & ~inside & ~empty, "is outside the image, and was dropped"),
        ("dropped_repeat", repeated & ~keep, "repeats another, and was dropped"),
    ):
        changes[change] = int(mask.sum())
        problems.warn_of_each(np.flatnonzero(mask).tolist(), of_box(reason))
    problems.warn_of_each(np.flatnonzero(repeated & keep).tolist(), of_box("repeats another, and was kept"))
    changes["dropped_no_box"] = len(draft.boxless)
    problems.warn_of_each(draft.boxless, lambda item: warning(*item, "a label", "has no box, and was dropped"))
    return boxes, keep, {change: count for change, count in changes.items() if count}


def _repeats(draft: Draft, owners: np.ndarray, labels: np.ndarray, given: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Which boxes equal an earlier one in all but the score. The earlier one gets the highest, if they are dropped."""
    # Only boxes that share a checksum are compared, as sorting a million rows by every column takes seconds.
    checksum = owners * 7919.37 + sum(column * np.pi**power for power, column in enumerate(given.clip(-1e9, 1e9).T))
    _, group, sizes = np.unique(checksum, return_inverse=True, return_counts=True)
    repeated = np.zeros(len(given), dtype=bool)
    first: dict[tuple, int] = {}
    for box in np.flatnonzero(among & (sizes[group] > 1)).tolist():
        key = draft.owners[box], int(labels[box]), draft.crowd[box], *given[box].tolist()
        if (original := first.setdefault(key, box)) != box:
            repeated[box] = True
            if not draft.keep_repeats:
                draft.scores[original] = np.maximum(draft.scores[original], draft.scores[box])
    return repeated
