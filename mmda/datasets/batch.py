"""Padded batches.

Shapes, here and in the models:
    B  images in a batch          G  boxes an image, padding included
    H, W  padded image size       R  RoIs an image, padding included
    P  positions, over all levels  A  anchors, over all levels
    C  channels                   K  classes
Boxes are float32 (x1, y1, x2, y2) in pixels of the resized image.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

PADDING = -1  # the label of an empty slot
IGNORED = -2  # the label of a region that is neither object nor background
SMALLEST_BOX_BUCKET = 8


@dataclass
class Sample:
    image: np.ndarray  # (h, w, 3) uint8 RGB
    boxes: np.ndarray | None = None  # (n, 4); None for an unlabelled image
    labels: np.ndarray | None = None  # (n,)


class Boxes(NamedTuple):
    boxes: Tensor  # (B, G, 4)
    labels: Tensor  # (B, G): a class, PADDING or IGNORED


class ImageBatch(NamedTuple):
    images: Tensor  # (B, H, W, 3) uint8 RGB
    sizes: Tensor  # (B, 2): each image's height and width without padding
    truth: Boxes | None = None

    def to(self, device: torch.device) -> "ImageBatch":
        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device, non_blocking=True)

        truth = None if self.truth is None else Boxes(*map(move, self.truth))
        return ImageBatch(move(self.images), move(self.sizes), truth)


def collate(samples: Sequence[Sample], size_bucket: int) -> ImageBatch:
    """Pad sizes to a multiple of `size_bucket`, and box counts to a power of two."""
    sizes = np.array([sample.image.shape[:2] for sample in samples])
    height, width = -(-sizes.max(0) // size_bucket) * size_bucket
    images = np.zeros((len(samples), height, width, samples[0].image.shape[2]), samples[0].image.dtype)
    for canvas, sample, (h, w) in zip(images, samples, sizes, strict=True):
        canvas[:h, :w] = sample.image
    truth = None if samples[0].boxes is None else _pad_boxes(samples)
    return ImageBatch(torch.from_numpy(images), torch.from_numpy(sizes), truth)


def _pad_boxes(samples: Sequence[Sample]) -> Boxes:
    counts = [np.size(np.asarray(sample.labels)) for sample in samples]
    slots = 1 << (max(*counts, SMALLEST_BOX_BUCKET) - 1).bit_length()
    boxes = np.zeros((len(samples), slots, 4), np.float32)
    labels = np.full((len(samples), slots), PADDING, np.int64)
    for row, (sample, count) in enumerate(zip(samples, counts, strict=True)):
        boxes[row, :count] = np.asarray(sample.boxes)
        labels[row, :count] = np.asarray(sample.labels)
    return Boxes(torch.from_numpy(boxes), torch.from_numpy(labels))
