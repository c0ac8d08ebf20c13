"""The one rule for an image's size inside the model."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Resize:
    """Fit an image into `long_side` by `short_side`, in either orientation, keeping its shape."""

    long_side: int
    short_side: int
    enlarge: bool = True

    def size(self, width: int, height: int) -> tuple[int, int]:
        factor = min(self.long_side / max(width, height), self.short_side / min(width, height))
        if not self.enlarge:
            factor = min(factor, 1.0)
        return max(int(width * factor + 0.5), 1), max(int(height * factor + 0.5), 1)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        size = self.size(width, height)
        return image if size == (width, height) else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
