"""From a detector's results to what every writer takes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from mmda.errors import InputError
from mmda.formats.classes import tidy
from mmda.formats.records import Detections, ImageRecord
from mmda.formats.writers.disk_dict import DiskDict
from mmda.formats.writers.job import Box, Item
from mmda.formats.writers.pictures import add_picture


def class_names(classes: Sequence[str]) -> list[str]:
    """As they are read back."""
    names = [tidy(_utf8(name)) for name in classes]
    if not all(names) or len(set(names)) < len(names):
        raise InputError(f"Each class needs a name of its own, whatever its spaces; got: {list(classes)}")
    return names


def items_of(
    found: Iterable[tuple[ImageRecord, Detections]], classes: list[str], images: Path | None
) -> Iterator[Item]:
    """With a folder for the `images`, each is put there as it passes."""
    with closing(DiskDict()) as taken:
        for record, detections in found:
            name = add_picture(record, images, taken) if images else _utf8(record.name)
            boxes = _boxes(record, detections, classes, scored=images is None)
            yield Item(name, record.path, int(record.width), int(record.height), boxes)


def _boxes(record: ImageRecord, found: Detections, classes: list[str], *, scored: bool) -> list[Box]:
    corners = np.asarray(found.boxes, dtype=np.float64).reshape(-1, 4)
    if not (np.isfinite(corners).all() and np.isfinite(found.scores).all()):
        raise InputError(f"A box or a score for {record.name} is not a finite number.")
    # Tools refuse a box that leaves its image, or that has no area.
    corners = corners.clip(0, [record.width, record.height] * 2).round(3)
    return [
        Box(int(label), classes[int(label)], box, round(float(score), 6) if scored else None)
        for label, box, score in zip(found.labels, corners.tolist(), found.scores, strict=True)
        if box[0] < box[2] and box[1] < box[3]
    ]


def _utf8(name: str) -> str:
    if re.search("[\ud800-\udfff]", name):  # how Python holds a file name's other bytes
        raise InputError(f"The name {name!r} is not UTF-8, so no label file can hold it. Rename it.")
    return name
