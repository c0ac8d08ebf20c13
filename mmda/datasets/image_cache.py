"""Decoded, resized images: decoding a large PNG takes longer than a step on a GPU."""

from collections.abc import Sequence

import numpy as np

from mmda.datasets.array_cache import ArrayCache
from mmda.datasets.resize import Resize
from mmda.errors import InputError
from mmda.formats import ImageRecord, load_image


def load_record(record: ImageRecord) -> np.ndarray:
    image = load_image(record.path)
    if image.shape[:2] != (record.height, record.width):
        raise InputError(
            f"{record.path} is {image.shape[1]}x{image.shape[0]}, "
            f"but was {record.width}x{record.height} when its set was read."
        )
    return image


class ImageCache(ArrayCache[ImageRecord]):
    def __init__(self, records: Sequence[ImageRecord], resize: Resize, max_gb: float) -> None:
        self.resize = resize
        super().__init__(records, max_gb, kind="images", dtype=np.uint8, recipe=f"{resize.style}, full contrast")

    def shape(self, record: ImageRecord) -> tuple[int, ...]:
        return (*self.resize.size(record.width, record.height)[::-1], 3)

    def compute(self, record: ImageRecord) -> np.ndarray:
        return self.resize(load_record(record))
