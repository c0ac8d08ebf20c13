"""Feature maps, and what the heads need to know about their positions."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor


def real_positions(sizes: Tensor, height: int, width: int, stride: int) -> Tensor:
    """(B, height, width): whether each position of a map lies on its image, not on padding."""
    rows = torch.arange(height, device=sizes.device) * stride < sizes[:, :1]
    columns = torch.arange(width, device=sizes.device) * stride < sizes[:, 1:]
    return rows[:, :, None] & columns[:, None, :]


def flatten_levels(maps: Sequence[Tensor]) -> Tensor:
    """Maps (B, C, h, w) to one table (B, P, C): level after level, row after row."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], 1)


class Pyramid:
    """One batch's feature maps. `table` holds all levels, if they have one width, so that one lookup serves any."""

    def __init__(self, maps: Sequence[Tensor], strides: Sequence[int], sizes: Tensor) -> None:
        self.maps, self.strides, self.sizes = list(maps), list(strides), sizes
        self.shapes = [(level.shape[2], level.shape[3]) for level in maps]
        self.table: Any = flatten_levels(maps) if all(level.shape[1] == maps[0].shape[1] for level in maps) else None

    def real(self, sizes: Tensor | None = None) -> list[Tensor]:
        """For each level, (B, h * w): whether a position lies inside `sizes`, by default the image."""
        return [
            real_positions(self.sizes if sizes is None else sizes, *shape, stride).flatten(1)
            for shape, stride in zip(self.shapes, self.strides, strict=True)
        ]

    def starts(self) -> list[int]:
        """Each level's first row in the table."""
        return [0, *accumulate(height * width for height, width in self.shapes[:-1])]

    def geometry(self, level: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The first row, height, width and stride of each entry of `level`."""

        def look_up(values: Sequence[int]) -> Tensor:
            # Scalars only: a table of them would be a copy from the host.
            return torch.stack([(level == n) * value for n, value in enumerate(values)]).sum(0)

        heights, widths = zip(*self.shapes, strict=True)
        return look_up(self.starts()), look_up(heights), look_up(widths), look_up(self.strides)

    def patches(self, positions: Tensor) -> Tensor:
        """(B, N, 9, C): the zero-padded 3x3 neighbourhoods of `positions` (B, N)."""
        level = torch.stack([positions >= start for start in self.starts()]).sum(0) - 1
        start, height, width, _ = (value[..., None] for value in self.geometry(level))
        offsets = torch.arange(9, device=positions.device)
        y = (positions[..., None] - start) // width + offsets // 3 - 1
        x = (positions[..., None] - start) % width + offsets % 3 - 1
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        rows = self.rows((start + y * width + x) * inside)
        found = self.table.flatten(0, 1).index_select(0, rows.flatten())
        return found.view(*rows.shape, -1) * inside[..., None]

    def rows(self, positions: Tensor) -> Tensor:
        """Positions (B, ...) within each image, as rows of the table flattened over images."""
        first = torch.arange(positions.shape[0], device=positions.device) * self.table.shape[1]
        return positions + first.view(-1, *[1] * (positions.dim() - 1))
