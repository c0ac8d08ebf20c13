"""A bounded, fixed sample of a set: whole images, or windows of those that are too large to see at once."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmda.datasets.batch import Sample
from mmda.datasets.crops import cropped, pick_corner
from mmda.datasets.image_cache import load_record
from mmda.formats import ImageRecord, LabelSet, load_image
from mmda.formats.records import ANY_CLASS
from mmda.structures import IGNORED
from mmda.tiling import Tiling, Window


class Part(NamedTuple):
    record: ImageRecord
    window: Window
    labelled: ImageRecord  # the window's size and boxes

    def load(self) -> np.ndarray:
        return self.window.of(load_record(self.record))


def sample_parts(images: LabelSet, tiling: Tiling, most: int | None) -> list[Part]:
    """In the set's order. Images are evenly spaced, after a few for each class, so that a rare one is there."""
    records, rng = images.images, np.random.default_rng(0)
    if most and most < len(records):
        records = [records[number] for number in _choose(images, most)]
    share = most // len(records) if most else math.inf
    return [part for record in records for part in _parts(record, tiling, share, rng)]


def central_pixels(record: ImageRecord, tiling: Tiling) -> np.ndarray:
    """The one window that stands for the image."""
    return tiling.central_window((record.width, record.height)).of(load_image(record.path))


def _choose(images: LabelSet, count: int) -> list[int]:
    chosen: set[int] = set()
    for label in range(len(images.classes)):
        holders = [number for number, record in enumerate(images.images) if (record.labels == label).any()]
        chosen.update(spread(holders, count // (2 * len(images.classes))))
    others = [number for number in range(len(images.images)) if number not in chosen]
    return sorted([*chosen, *spread(others, count - len(chosen))])


def spread(items: list, count: int) -> list:
    """Evenly spaced, so that every folder or sequence is in it."""
    return [items[place] for place in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def _parts(record: ImageRecord, tiling: Tiling, most: float, rng: np.random.Generator) -> list[Part]:
    size = record.width, record.height
    frame = tiling.usual_frame(size)
    if frame == size:
        return [Part(record, Window(0, 0, *size), record)]
    no_pixels = np.empty((record.height, record.width, 0), np.uint8)
    sample, parts = Sample(no_pixels, record.boxes, np.where(record.crowd, IGNORED, record.labels)), []
    for _ in range(int(min(most, math.ceil(math.prod(size) / math.prod(frame))))):
        corner = pick_corner(sample, np.array(frame), rng).astype(int)
        own = cropped(sample, corner, np.array(frame))
        labels = np.asarray(own.labels)
        labelled = replace(record, width=frame[0], height=frame[1], boxes=np.asarray(own.boxes), scores=None)
        labelled.labels, labelled.crowd = labels.clip(min=ANY_CLASS), labels == IGNORED
        parts.append(Part(record, Window(*corner.tolist(), *(corner + frame).tolist()), labelled))
    return parts
