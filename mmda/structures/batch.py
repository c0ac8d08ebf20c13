"""Images and boxes, a fixed number of slots an image."""

from typing import NamedTuple

import torch
from torch import Tensor

PADDING = -1  # the label of an empty slot
IGNORED = -2  # the label of a region that is neither object nor background
EMPTY = -1.0  # the score of an empty slot


class Boxes(NamedTuple):
    boxes: Tensor  # (B, G, 4)
    labels: Tensor  # (B, G): a class, PADDING or IGNORED


class ScoredBoxes(NamedTuple):
    """Best first."""

    boxes: Tensor  # (B, N, 4)
    scores: Tensor  # (B, N): a probability, or EMPTY
    labels: Tensor  # (B, N): a class, or a proposal's level

    def valid(self) -> Tensor:
        return self.scores >= 0


class ImageBatch(NamedTuple):
    images: Tensor  # (B, H, W, 3) RGB from 0 to 255
    sizes: Tensor  # (B, 2): each image's height and width without padding
    truth: Boxes | None = None  # real labels
    pseudo: Boxes | None = None  # a model's boxes

    def targets(self) -> Boxes | None:
        """What a detector's loss learns. Real labels win."""
        return self.pseudo if self.truth is None else self.truth

    def to(self, device: torch.device) -> "ImageBatch":
        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device, non_blocking=True)

        boxes = (None if each is None else Boxes(*map(move, each)) for each in (self.truth, self.pseudo))
        return ImageBatch(move(self.images), move(self.sizes), *boxes)
