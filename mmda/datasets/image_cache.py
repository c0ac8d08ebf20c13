"""Decoded, resized images: decoding a large PNG takes longer than a step on a GPU."""

from collections.abc import Sequence
from typing import NamedTuple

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


class Sized(NamedTuple):
    record: ImageRecord
    resize: Resize

    @property
    def path(self) -> str:
        return self.record.path


class ImageCache(ArrayCache[Sized]):
    def __init__(self, images: Sequence[Sized], max_gb: float) -> None:
        super().__init__(images, max_gb, kind="images", dtype=np.uint8)

    def recipe(self, image: Sized) -> str:
        return f"{image.resize.style}, full contrast"

    def shape(self, image: Sized) -> tuple[int, ...]:
        return (*image.resize.size(image.record.width, image.record.height)[::-1], 3)

    def compute(self, image: Sized) -> np.ndarray:
        return image.resize(load_record(image.record))
