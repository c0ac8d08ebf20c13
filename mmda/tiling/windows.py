"""Where the pieces lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmda.errors import InputError

OVERLAP = 0.25  # of a window's side, at least
LIKELY, FULL = 0.6, 0.7  # a score, and a share of `most_boxes`
SLACK = 1.2  # an image that is no more than this too large for a window is shrunk into it


class Window(NamedTuple):
    """In an image's own pixels."""

    x1: int
    y1: int
    x2: int
    y2: int

    def of(self, image: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(image[self.y1 : self.y2, self.x1 : self.x2])

    def size(self) -> tuple[int, int]:
        return self.x2 - self.x1, self.y2 - self.y1


@dataclass(frozen=True)
class Tiling:
    """The scale at which a model was trained, in the pixels of the training images.

    Args:
        tile: The long and short side of what it sees at once.
        span: How many tiles wide a training image was.
        whole_up_to: An image whose long side is no more than this is seen in one piece.
        object_size: The geometric mean of the objects' sides, if it is known.
        most_boxes: As many as one look can give, if a window that has more is to be looked at in parts.
    """

    tile: Sequence[int]
    span: float = 1.0
    whole_up_to: int = 0
    object_size: float | None = None
    most_boxes: int | None = None

    def __post_init__(self) -> None:
        if len(self.tile) != 2 or min(self.tile) < 1 or self.span < 1:
            raise InputError("tiling needs a tile of two sides of 1 or more, and a span of 1 or more.")

    def widened(self, factor: float) -> "Tiling":
        """For a look that takes `factor` times the side at the same scale."""
        return replace(self, tile=tuple(round(side * factor) for side in self.tile), span=max(self.span / factor, 1))

    def is_full(self, scores: np.ndarray) -> bool:
        """Whether a look's limit may have cut off boxes that matter."""
        return self.most_boxes is not None and int((scores >= LIKELY).sum()) >= FULL * self.most_boxes

    def excess(self, size: Sequence[int]) -> float:
        """How many times too large for one tile an image of this width and height is. 1 if it is seen whole."""
        excess = max(max(size) / self.tile[0], min(size) / self.tile[1])
        return 1.0 if excess <= SLACK or max(size) <= self.whole_up_to else excess

    def frame(self, size: Sequence[int], tiles: float) -> tuple[int, int]:
        """The width and height of a window that is `tiles` wide, turned as the image is."""
        if tiles >= self.excess(size):
            return size[0], size[1]
        width, height = self.tile if size[0] >= size[1] else self.tile[::-1]
        return min(round(width * tiles), size[0]), min(round(height * tiles), size[1])

    def central_window(self, size: Sequence[int]) -> Window:
        """One that stands for the image, where a fixed cost matters more than all of its boxes."""
        width, height = self.usual_frame(size)
        x, y = (size[0] - width) // 2, (size[1] - height) // 2
        return Window(x, y, x + width, y + height)

    def usual_frame(self, size: Sequence[int]) -> tuple[int, int]:
        """If the image shows as much as a training image did."""
        return self.frame(size, max(self.excess(size) / self.span, 1))


def grid(area: Window, frame: Sequence[int]) -> list[Window]:
    """Overlapping windows of one size that cover `area`, row by row."""
    columns, rows = (_starts(length, side) for length, side in zip(area.size(), frame, strict=True))
    return [
        Window(x, y, x + frame[0], y + frame[1])
        for y in (area.y1 + rows).tolist()
        for x in (area.x1 + columns).tolist()
    ]


def _starts(length: int, side: int) -> np.ndarray:
    count = 1 + math.ceil((length - side) / (side * (1 - OVERLAP)))
    return np.linspace(0, length - side, count).round().astype(int)
