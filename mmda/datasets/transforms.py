"""Geometric augmentation. A transform draws only from the generator that it is given."""

import cv2
import numpy as np
from mmdet.registry import TRANSFORMS

from mmda.datasets.batch import Sample
from mmda.structures import IGNORED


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

    The frame keeps its size, so the batch's shape and cost do not change. A box that is mostly
    cut off becomes a region to ignore.
    """

    MIN_VISIBLE = 0.3
    FILL = (124, 116, 104)  # the ImageNet mean

    def __init__(self, *, range: tuple[float, float]) -> None:
        self.log_range = np.log(range)

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        frame = np.array(sample.image.shape[1::-1])
        factor = np.exp(rng.uniform(*self.log_range))
        shift = rng.random(2) * frame * (1 - factor)
        matrix = np.column_stack([np.eye(2) * factor, shift + (factor - 1) / 2])  # OpenCV maps pixel centers
        image = cv2.warpAffine(sample.image, matrix, tuple(frame.tolist()), borderValue=self.FILL)
        if sample.boxes is None or sample.labels is None:
            return Sample(image)
        whole = sample.boxes * factor + np.tile(shift, 2)
        boxes = whole.clip(0, np.tile(frame, 2))
        visible = (boxes[:, 2:] - boxes[:, :2]).prod(1) / (whole[:, 2:] - whole[:, :2]).prod(1)
        labels = np.where(visible < self.MIN_VISIBLE, IGNORED, sample.labels)
        return Sample(image, boxes[visible > 0], labels[visible > 0])
