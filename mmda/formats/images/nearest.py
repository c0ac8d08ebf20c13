"""Each query's nearest point, in about linear time."""

from collections.abc import Iterator

import numpy as np

_PAIRS = 1 << 20  # up to this many distances are all worked out
_ROUNDS = 4  # a cut rarely parts two near points, and each round cuts elsewhere


def nearest(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """An index into the (N, D) points for each of the (M, D) queries. In large sets, a far one may be missed."""
    best, least = np.zeros(len(queries), dtype=int), np.full(len(queries), np.inf)
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDS if len(points) * len(queries) > _PAIRS else 1):
        for rows, asked in _groups(points, queries, np.arange(len(points)), np.arange(len(queries)), rng):
            centre = queries[asked].mean(axis=0)  # keeps float32 precise among alike points
            ours, theirs = points[rows] - centre, queries[asked] - centre
            closest = (np.square(ours).sum(axis=1) / 2 - theirs @ ours.T).argmin(axis=1)
            distances = np.square(ours[closest] - theirs).sum(axis=1)
            better = distances < least[asked]
            best[asked[better]], least[asked[better]] = rows[closest[better]], distances[better]
    return best


def _groups(
    points: np.ndarray, queries: np.ndarray, rows: np.ndarray, asked: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Halve the points until they are few. Cuts follow the data, so a still camera's frames are parted too."""
    if not len(asked):
        return
    if len(rows) * len(asked) <= _PAIRS or len(rows) == 1:
        yield rows, asked
        return
    sample = points[rng.choice(rows, 32)]
    direction = (sample[:16] - sample[16:]).sum(axis=0)
    heights = points[rows] @ direction
    order, half = heights.argsort(), len(rows) // 2
    below = queries[asked] @ direction < heights[order[half - 1 : half + 1]].mean()
    yield from _groups(points, queries, rows[order[:half]], asked[below], rng)
    yield from _groups(points, queries, rows[order[half:]], asked[~below], rng)
