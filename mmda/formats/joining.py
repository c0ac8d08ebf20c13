"""Several sets as one."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from mmda.errors import InputError
from mmda.formats.classes import reindex
from mmda.formats.files import common_prefix
from mmda.formats.records import ImageRecord, LabelSet


def join_sets(sets: Sequence[LabelSet]) -> LabelSet:
    """Classes are united by name. An image that is given twice counts once, and must have the same labels.

    Names become relative to the folder that holds all the images, so that two sets' `1.jpg` stay apart.
    """
    if len(sets) == 1:
        return sets[0]
    classes = _united(labels.classes for labels in sets)
    first: dict[str, tuple[ImageRecord, str]] = {}
    changes: Counter[str] = Counter()
    for labels in sets:
        changes.update(labels.changes)
        for image in reindex(labels, labels.classes, classes).images:
            key = os.path.realpath(image.path) if image.path else f"{labels.path}:{image.name}"
            kept, origin = first.setdefault(key, (image, labels.path))
            if kept is not image:
                if _boxes(kept) != _boxes(image):
                    raise InputError(f"{image.path} has other labels in {labels.path} than in {origin}; give one.")
                changes["repeated_images"] += 1
    images = [image for image, _ in first.values()]
    root = common_prefix({os.path.dirname(image.path) for image in images if image.path})
    return LabelSet(
        ", ".join(dict.fromkeys(labels.format for labels in sets)),
        classes,
        [replace(i, name=i.path.removeprefix(root).replace(os.sep, "/") or i.name, id=None) for i in images],
        dict(changes),
        path=", ".join(dict.fromkeys(labels.path for labels in sets)),
        split=", ".join(dict.fromkeys(labels.split for labels in sets if labels.split)),
        left_out=_left_out(sets, {image.path for image in images}),
        warnings=_united(labels.warnings for labels in sets),
        original_classes=_united(labels.original_classes for labels in sets),
    )


def _united(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _boxes(image: ImageRecord) -> list[tuple]:
    """In any order, and to a tenth of a pixel, as one format may hold fractions and the other pixels."""
    return sorted(zip(image.labels.tolist(), image.crowd.tolist(), image.boxes.round(1).tolist(), strict=True))


def _left_out(sets: Sequence[LabelSet], read: set[str]) -> dict[str, list[str]]:
    reasons = {file: reason for labels in sets for reason, files in labels.left_out.items() for file in files}
    left_out: dict[str, list[str]] = {}
    for file, reason in reasons.items():
        if file not in read:
            left_out.setdefault(reason, []).append(file)
    return left_out
