"""The one rule for an image's size inside the model."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from mmda.errors import InputError


@dataclass(frozen=True)
class Resize:
    """Fit an image into `long_side` by `short_side`, in either orientation, keeping its shape.

    Without `enlarge` it grows by `zoom` at most.
    Without `keep_ratio` it is stretched to a width of `long_side` and a height of `short_side`.
    `style` names the library whose rounding and filter to follow, so that a model gives the same boxes there.
    """

    long_side: int
    short_side: int
    enlarge: bool = True
    keep_ratio: bool = True
    style: str = "mmdet"
    zoom: float = 1.0

    def __post_init__(self) -> None:
        if self.style not in ("mmdet", "transformers") or min(self.long_side, self.short_side) < 1:
            raise InputError("resize needs sides of 1 or more, and the style mmdet or transformers.")
        if self.zoom != 1 and (self.zoom < 1 or self.enlarge or self.style != "mmdet"):
            raise InputError("resize.zoom must be 1 or more, and needs enlarge=False and the style mmdet.")

    def size(self, width: int, height: int) -> tuple[int, int]:
        if not self.keep_ratio:
            return self.long_side, self.short_side
        long, short = max(width, height), min(width, height)
        factor = min(self.long_side / long, self.short_side / short)
        if factor > self.zoom and not self.enlarge:
            return int(width * self.zoom + 0.5), int(height * self.zoom + 0.5)
        if self.style == "mmdet":
            long, short = int(long * factor + 0.5), int(short * factor + 0.5)
        else:
            exact = min(self.short_side, self.long_side * short / long)
            long, short = long if round(exact) == short else int(exact * long / short), round(exact)
        return (max(long, 1), max(short, 1)) if width > height else (max(short, 1), max(long, 1))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        size = self.size(width, height)
        if size == (width, height):
            return image
        if self.style == "mmdet":
            return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        planes = torch.from_numpy(image.copy()).permute(2, 0, 1)[None]
        return (
            F.interpolate(planes, size[::-1], mode="bilinear", antialias=True)[0].permute(1, 2, 0).contiguous().numpy()
        )
