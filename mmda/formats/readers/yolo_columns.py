"""What a YOLO set's numbers after the first four are: a polygon's, keypoints, a score or a track id.

One line cannot tell, so a sample of the set's lines does.
"""

from typing import NamedTuple

_MARGIN = 0.02  # of the image, by which a keypoint may leave its box


class Columns(NamedTuple):
    box_first: bool = False  # a long line starts with a box, and is no polygon
    extra: int = 0  # how many numbers lie between that box and its score
    scored_polygons: bool = False
    track_ids: bool = False  # a fifth number is one, and no score

    def score_in(self, count: int) -> int | None:
        """Where the score is among this many numbers."""
        if count == 5:
            return None if self.track_ids else 4
        if self.box_first:
            return 4 + self.extra if count > 4 + self.extra else None
        return count - 1 if self.scored_polygons and count % 2 else None


def find_columns(rows: list[list[float]], keypoints: int | None) -> Columns | None:
    """`keypoints` is how many numbers `kpt_shape` declares, if it is there. None if the rows are ambiguous."""
    fifths = [row[4] for row in rows if len(row) == 5]
    plain = Columns(track_ids=max(fifths, default=0) > 1 and all(value.is_integer() for value in fifths))
    long = [row for row in rows if len(row) > 5]
    if keypoints or not long:
        return plain._replace(box_first=bool(keypoints), extra=keypoints or 0)
    if keypoints is None and len({len(row) for row in long}) == 1:
        count = len(long[0]) - 4
        if count == 2 and all(row[5] >= 1 and row[5].is_integer() for row in long) and _has_no_polygon(long):
            return plain._replace(box_first=True)  # a score, then a track id
        if all(map(has_visibility, long)) and (count % 2 or any(2 in row for row in long) or _within_boxes(long, 3)):
            return plain._replace(box_first=True, extra=count // 3 * 3)
        if any(count % step < 2 and _within_boxes(long, step) for step in (2, 3) if count >= step):
            return None
    return plain._replace(scored_polygons=all(len(row) % 2 for row in long))


def has_visibility(values: list[float]) -> bool:
    """Whether a box is followed by keypoints of x, y and 0, 1 or 2."""
    return len(values) >= 7 and (len(values) - 4) % 3 < 2 and all(flag in (0, 1, 2) for flag in values[6::3])


def _has_no_polygon(rows: list[list[float]]) -> bool:
    """A triangle can end on the image's lower edge, at 1, but not every triangle, and none past it."""
    return len(rows) > 1 or rows[0][5] > 1


def _within_boxes(rows: list[list[float]], step: int) -> bool:
    """Keypoints lie in their box, or at 0, 0 if unseen. A polygon's points can too, but then its second does.

    A pose that has its width and height in its box by chance still fits the image, and is no convex outline.
    """

    def holds(row: list[float], x: float, y: float) -> bool:
        return abs(x - row[0]) <= row[2] / 2 + _MARGIN and abs(y - row[1]) <= row[3] / 2 + _MARGIN

    def posed(row: list[float]) -> bool:
        points = zip(row[4::step], row[5::step], strict=False)
        if not all(holds(row, x, y) or x == y == 0 for x, y in points):
            return False
        fits = all(abs(row[axis] - 0.5) + row[axis + 2] / 2 <= 0.5 + _MARGIN for axis in (0, 1))
        return not holds(row, row[2], row[3]) or (fits and not _is_convex(row))

    return 2 * sum(map(posed, rows)) > len(rows)


def _is_convex(row: list[float]) -> bool:
    """Whether the outline through these points has an area, and turns one way only."""
    points = [complex(x, y) for x, y in zip(row[::2], row[1::2], strict=False)]
    edges = [point - points[index - 1] for index, point in enumerate(points)]
    turns = [(edge * edges[index - 1].conjugate()).imag for index, edge in enumerate(edges)]
    return len({turn > 0 for turn in turns if abs(turn) > 1e-9}) == 1
