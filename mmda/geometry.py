"""Overlaps of corner boxes, for numpy arrays and torch tensors alike. Nothing here imports torch."""

from typing import Any

TINY = 1e-6


def area[Array: Any](boxes: Array) -> Array:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def shared_area[Array: Any](first: Array, second: Array) -> Array:
    """Of boxes (..., 4) whose leading dimensions broadcast."""
    width, height = (_shared_length(first, second, axis) for axis in (0, 1))
    width *= height
    return width


def _shared_length[Array: Any](first: Array, second: Array, axis: int) -> Array:
    # `clip` is the minimum and maximum that both libraries have. The product is a dense copy, which vectorises.
    length = first[..., axis + 2].clip(max=second[..., axis + 2] * 1)
    length -= first[..., axis].clip(min=second[..., axis] * 1)
    return length.clip(min=0)


def paired_iou[Array: Any](first: Array, second: Array) -> Array:
    shared = shared_area(first, second)
    union = area(first) + area(second)
    union -= shared
    return shared / union.clip(min=TINY)


def paired_coverage[Array: Any](boxes: Array, regions: Array) -> Array:
    """The share of each box that lies in its region."""
    return shared_area(regions, boxes) / area(boxes).clip(min=TINY)


def _every_pair[Array: Any](rows: Array, columns: Array) -> tuple[Array, Array]:
    return rows[..., None, :], columns[..., None, :, :]


def iou[Array: Any](rows: Array, columns: Array) -> Array:
    """Boxes (..., M, 4) and (..., N, 4) to (..., M, N), as in the functions below."""
    return paired_iou(*_every_pair(rows, columns))


def coverage[Array: Any](regions: Array, boxes: Array) -> Array:
    """The share of each box (a column) that lies in each region (a row)."""
    return paired_coverage(*_every_pair(regions, boxes)[::-1])


def nested[Array: Any](rows: Array, columns: Array, share: float = 0.5) -> Array:
    """Whether more than `share` of the smaller box of each pair lies inside the other."""
    first, second = _every_pair(rows, columns)
    return shared_area(first, second) > share * area(first).clip(max=area(second))
