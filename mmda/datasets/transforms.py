"""Geometric augmentation. A transform draws only from the generator that it is given."""

import cv2
import numpy as np
from mmdet.registry import TRANSFORMS

from mmda.datasets.batch import Sample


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
