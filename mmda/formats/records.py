"""The record types that every label format is read into."""

from dataclasses import dataclass, field

import numpy as np

ANY_CLASS = -1  # the label of a region that is ignored for every class


@dataclass(slots=True)
class ImageRecord:
    """One image. Sizes and boxes are in pixels of the upright image, after EXIF rotation."""

    path: str
    name: str  # relative to the image folder, with forward slashes
    width: int
    height: int
    boxes: np.ndarray  # (N, 4) float64: x1, y1, x2, y2
    labels: np.ndarray  # (N,) int64: an index into LabelSet.classes, or ANY_CLASS
    crowd: np.ndarray  # (N,) bool: a region to ignore, not an object
    id: str | None = None  # a COCO file's image id, which a plain results list refers to
    scores: np.ndarray | None = None  # (N,) float64, NaN where a box has none; None if the set has no scores
    time: float | None = None  # of a frame that `predict` decoded: seconds after its video's first


@dataclass(slots=True)
class LabelSet:
    """The images of one set, with their boxes."""

    format: str
    classes: list[str]
    images: list[ImageRecord]
    changes: dict[str, int] = field(default_factory=dict)  # what reading changed, and how often
    path: str = ""  # the file or folder that was read
    split: str = ""  # empty when the set has no splits
    category_ids: dict[str, str] = field(default_factory=dict)  # a COCO file's id -> class name
    left_out: dict[str, list[str]] = field(default_factory=dict)  # a reason -> the paths not read for it
    warnings: list[str] = field(default_factory=list)  # what `check` warns of, one printable line a kind
    original_classes: list[str] = field(default_factory=list)  # as the labels name them, before aliases


@dataclass(slots=True)
class Detections:
    """What a detector found in one image, in pixels of the upright image."""

    boxes: np.ndarray  # (N, 4): x1, y1, x2, y2
    scores: np.ndarray  # (N,)
    labels: np.ndarray  # (N,) an index into the class list that goes with them
