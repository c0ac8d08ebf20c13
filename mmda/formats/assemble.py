"""From a reader's draft to checked records."""

from pathlib import Path

import numpy as np

from mmda.formats.classes import tidy
from mmda.formats.draft import Draft
from mmda.formats.frames import Frame, measure
from mmda.formats.locate import locate
from mmda.formats.orientation import upright_boxes
from mmda.formats.problems import Problems
from mmda.formats.records import ANY_CLASS, ImageRecord, LabelSet

_ROUNDING = 0.01  # pixels; labels stored as fractions overshoot the edge by less


def assemble(
    draft: Draft, format: str, images: Path | None, problems: Problems, *, need_images: bool = True
) -> LabelSet:
    places = locate(draft, images, problems, required=need_images)
    frames = measure(draft, [path for path, _ in places], problems)
    owners = np.array(draft.owners, dtype=np.int64)
    boxes, keep, changes = _clean(draft, owners, frames, problems)
    unlabelled = [place for place, entry in zip(places, draft.entries, strict=True) if not entry.labelled]
    for path, name in unlabelled:
        problems.warn(path or name, "has no label file, and is taken to hold no objects")
    if unlabelled:
        changes["images_without_label_file"] = len(unlabelled)

    used = set(draft.names)
    declared = sorted(map(tidy, filter(None, used))) if draft.classes is None else map(tidy, draft.classes)
    classes = {name: i for i, name in enumerate(dict.fromkeys(declared))}
    index = {name: classes[tidy(name)] if name else ANY_CLASS for name in used}
    order = np.flatnonzero(keep)
    order = order[np.argsort(owners[order], kind="stable")]
    boxes = boxes[order]
    labels = np.array([index[name] for name in draft.names], dtype=np.int64)[order]
    crowd = np.array(draft.crowd, dtype=bool)[order]
    bounds = np.searchsorted(owners[order], np.arange(len(frames) + 1)).tolist()

    records = []
    for i, (entry, (path, name), frame) in enumerate(zip(draft.entries, places, frames, strict=True)):
        if frame is not None:
            own = slice(bounds[i], bounds[i + 1])
            width, height, turn = frame
            corners = boxes[own] if turn == 1 else upright_boxes(boxes[own], turn, width, height)
            records.append(ImageRecord(path, name, width, height, corners, labels[own], crowd[own], entry.id))
    return LabelSet(format, list(classes), records, changes, category_ids=draft.category_ids)


def _clean(
    draft: Draft, owners: np.ndarray, frames: list[Frame | None], problems: Problems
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
    keep = usable & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    empty = usable & (given[:, 2:] <= given[:, :2]).any(axis=1)
    clipped = keep & (abs(boxes - given) > _ROUNDING).any(axis=1)
    changes = {"rotated": int((keep & (turns != 1)).sum())}
    for change, mask, reason in (
        ("clipped", clipped, "is partly outside the image, and was clipped"),
        ("dropped_empty", empty, "has no width or no height, and was dropped"),
        ("dropped_outside", usable & ~keep & ~empty, "is outside the image, and was dropped"),
    ):
        changes[change] = int(mask.sum())
        for box in np.flatnonzero(mask).tolist() if problems.collect else ():
            file, line = draft.box_place(box)
            corners = ", ".join(f"{value:g}" for value in given[box])
            problems.warn(file, f"box ({corners}) on '{draft.entries[owners[box]].name}' {reason}", line)
    return boxes, keep, {change: count for change, count in changes.items() if count}
