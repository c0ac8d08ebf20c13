"""Single images, and padding them into a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mmda.structures import PADDING, Boxes, ImageBatch

SMALLEST_BOX_BUCKET = 8


@dataclass
class Sample:
    image: np.ndarray  # (h, w, 3) uint8 RGB
    boxes: np.ndarray | None = None  # (n, 4); None for an unlabelled image
    labels: np.ndarray | None = None  # (n,)


def collate(samples: Sequence[Sample], size_bucket: int) -> ImageBatch:
    """Pad sizes to a multiple of `size_bucket`, and box counts to a power of two."""
    sizes = np.array([sample.image.shape[:2] for sample in samples], np.int64)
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
