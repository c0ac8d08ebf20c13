"""The box around a shape, and the values that go with a box."""

import math
from collections.abc import Sequence
from typing import Any

from mmda.formats.draft import Draft

Corners = tuple[float, float, float, float]


def around(flat: Sequence[float]) -> Corners:
    """Of points given as x, y, x, y."""
    if not flat or len(flat) % 2 or any(map(math.isnan, flat)):
        raise ValueError("its points must be pairs of numbers")
    return min(flat[::2]), min(flat[1::2]), max(flat[::2]), max(flat[1::2])


def turned(corners: Sequence[float], degrees: float, *, ellipse: bool = False) -> Corners:
    """Of a rectangle, or the ellipse in it, that is turned about its centre."""
    x1, y1, x2, y2 = corners
    if not degrees or x2 <= x1 or y2 <= y1:
        return x1, y1, x2, y2
    cos, sin = (round(abs(function(math.radians(degrees))), 12) for function in (math.cos, math.sin))
    a, b = (x2 - x1) / 2, (y2 - y1) / 2
    across, down = (
        (math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos))
        if ellipse
        else (a * cos + b * sin, a * sin + b * cos)
    )
    return x1 + a - across, y1 + b - down, x1 + a + across, y1 + b + down


def number(value: Any, what: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{what} must be a number, such as 12.5; got '{str(value or '')[:40]}'") from None


def score_of(*values: Any) -> float:
    """The first of these that is there, or NaN."""
    for value in values:
        if value is not None and value != "":
            return number(value, "a score")
    return math.nan


def is_set(flag: Any) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def size_of(width: Any, height: Any) -> tuple[int, int] | None:
    """None unless both are usable: the image has its size too, and tools can write 0."""
    try:
        size = round(float(width)), round(float(height))
    except (TypeError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 else None


class Parts:
    """Joins the outlines that one image's labels group, as a pole splits a car in two, into one box."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._first: dict[tuple[str | None, str], int] = {}

    def joins(self, name: str | None, group: Any, corners: Corners) -> bool:
        """Widen the group's box. If it has none yet, the next box that is added will be it."""
        new = len(self._draft.names)
        if group is None or (box := self._first.setdefault((name, str(group)), new)) == new:
            return False
        for index, value in enumerate(around([*self._draft.corners[4 * box : 4 * box + 4], *corners]), 4 * box):
            self._draft.corners[index] = value
        return True
