"""Geometric augmentation. A transform draws only from the generator that it is given."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from mmdet.registry import TRANSFORMS

from mmda.datasets.batch import Sample
from mmda.datasets.crops import FILL, moved, pick_corner


@TRANSFORMS.register_module()
class SeededFlip:
    """Mirror left and right. Modifies `image` and `boxes`."""

    def __init__(self, *, prob: float = 0.5) -> None:
        self.prob = prob

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if rng.random() >= self.prob:
            return sample
        boxes = sample.boxes
        if boxes is not None:
            boxes = boxes.copy()
            boxes[:, [0, 2]] = sample.image.shape[1] - boxes[:, [2, 0]]
        return Sample(cv2.flip(sample.image, 1), boxes, sample.labels)


@TRANSFORMS.register_module()
class ScaleJitter:
    """Zoom by a random factor in `range`, inside the image's own frame. Modifies `image`, `boxes` and `labels`.

    The frame keeps its size, so the batch's shape and cost do not change.
    """

    def __init__(self, *, range: tuple[float, float]) -> None:
        self.log_range = np.log(range)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        frame = np.array(sample.image.shape[1::-1])
        factor = np.exp(rng.uniform(*self.log_range))
        return _zoomed(sample, factor, rng.random(2) * frame * (1 - factor), frame)


@TRANSFORMS.register_module()
class Patchwork:
    """A square of `side` pixels, cut into one of `pieces` cells that each show another image. Modifies everything.

    Each image is mirrored half of the time, zoomed by a factor in `zoom`, and cropped, mostly around an object.
    A step then sees more scenes than in one whole image, for fewer pixels, and both domains go through in one pass.
    An image with an object that the square could not hold keeps its own frame, or such objects would never be learnt.
    """

    mixes_images = True
    SMALLEST = 96  # a cell's side that is not cut again to fit a small image
    LARGEST = 0.85  # an object's side, as a share of the square's

    def __init__(self, *, side: int, pieces: Sequence[int], zoom: tuple[float, float]) -> None:
        self.side, self.pieces, self.log_zoom = side, pieces, np.log(zoom)
        self.whole = ScaleJitter(range=zoom)

    def __call__(self, sample: Sample, rng: np.random.Generator, others: Sequence[Sample]) -> Sample:
        side = min(self.side, 32 * math.ceil(1.5 * math.sqrt(math.prod(sample.image.shape[:2])) / 32))
        if _longest_object(sample) > self.LARGEST * side:
            return self.whole(SeededFlip()(sample, rng), rng)
        canvas, cells = np.empty((side, side, 3), np.uint8), [(np.zeros(2, int), np.full(2, side))]
        for _ in range(rng.choice(self.pieces) - 1):
            corner, frame = cells.pop(0)
            cells += _halves(corner, frame, frame + rng.random(2), rng)
        boxes, labels = [], []
        while cells:
            (corner, frame), factor = cells.pop(), np.exp(rng.uniform(*self.log_zoom))
            while (excess := frame / factor / sample.image.shape[1::-1] * (frame > self.SMALLEST)).max() > 1.2:
                (corner, frame), rest = _halves(corner, frame, excess, rng)
                cells.append(rest)
            own = SeededFlip()(sample, rng)
            part = _zoomed(own, factor, -factor * pick_corner(own, frame / factor, rng), frame)
            canvas[corner[1] : corner[1] + frame[1], corner[0] : corner[0] + frame[0]] = part.image
            if part.boxes is not None and part.labels is not None:
                boxes.append(part.boxes + np.tile(corner, 2))
                labels.append(part.labels)
            sample = others[int(rng.integers(len(others)))] if cells else sample
        return Sample(canvas, np.concatenate(boxes), np.concatenate(labels)) if boxes else Sample(canvas)


def _longest_object(sample: Sample) -> float:
    if sample.boxes is None or sample.labels is None:
        return 0
    return (sample.boxes[:, 2:] - sample.boxes[:, :2])[sample.labels >= 0].max(initial=0)


def _halves(
    corner: np.ndarray, frame: np.ndarray, need: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The corners and sizes of two cells that fill this one, cut across the axis of greater `need`."""
    axis = np.arange(2) == need.argmax()
    first = np.where(axis, np.ceil(frame * rng.uniform(0.35, 0.65)), frame).astype(int)
    return [(corner, first), (corner + first * axis, frame - first * axis)]


def _zoomed(sample: Sample, factor: float, shift: np.ndarray, frame: np.ndarray) -> Sample:
    matrix = np.column_stack([np.eye(2) * factor, shift + (factor - 1) / 2])  # OpenCV maps pixel centers
    return moved(sample, cv2.warpAffine(sample.image, matrix, tuple(frame.tolist()), borderValue=FILL), factor, shift)
