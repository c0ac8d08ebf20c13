"""Finding the scale at which a large image is to be seen.

It may show a training image's scene in more pixels, or much more of a scene at the training images' scale.
So there are levels, from the whole image down to single tiles, and the detector's own boxes choose among them.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from mmda.formats.records import Detections
from mmda.geometry import area
from mmda.tiling.seams import View, chosen, join
from mmda.tiling.windows import OVERLAP, SLACK, Tiling, Window, grid

PROBES = 9  # windows that stand for a level
NOISE = 0.1  # the evidence that a window of background may give
SAME_SCENE = 1.5  # the evidence that a finer level must add to that of the training images' field of view
AS_TRAINED = 3  # times that, where its objects have their usual size: a finer level also takes texture for objects
SIZE_PRIOR = 0.5  # objects at twice or half of their size in training count as 2 ** -SIZE_PRIOR of their evidence
HINT = 0.3  # the score of a scout's box that is worth a full look, in an image that seems empty
SPLITS = 3  # of a window that is full

Look = Callable[[Window], Detections]  # boxes in the window's own pixels


def tiled(look: Look, size: Sequence[int], tiling: Tiling, scout: Look | None = None) -> Detections:
    """The boxes of an image of this width and height. `scout` is a cheaper look, that chooses the level."""
    whole, excess, view = Window(0, 0, *size), tiling.excess(size), _viewer(look, tiling)
    if excess == 1:
        return view(whole).found
    widths = np.geomspace(excess, 1, 1 + math.ceil(math.log2(excess / SLACK)))  # in tiles
    levels = [grid(whole, tiling.frame(size, width)) for width in widths]
    best = int(np.abs(np.log(widths * tiling.span / excess)).argmin())
    if best < len(levels) - 1:
        quick = _viewer(scout, tiling) if scout else view
        sizes = [tiling.object_size and tiling.object_size * width for width in widths[best:]]
        finer = _best_level(quick, levels[best:], sizes)
        if finer is None and scout:  # an empty image must not cost the most
            hinted = [own for own in levels[-1] if quick(own).found.scores.max(initial=0) >= HINT]
            return join([view(window) for window in (*levels[best], *hinted)], whole)
        # If nothing shows, there may still be a few small objects between the probes.
        best = len(levels) - 1 if finer is None else best + finer
    views = [view(window) for window in levels[best]]
    for level in range(best):  # an object that is longer than an overlap may be whole in no finer window
        overlap = np.array(levels[level + 1][0].size()) * OVERLAP
        for window, found in map(view, levels[level]):
            views.append(View(window, chosen(found, (found.boxes[:, 2:] - found.boxes[:, :2] > overlap).any(1))))
    return join(views, whole)


def evidence(found: Detections, windows: Sequence[Window] | None = None) -> float:
    """A soft count of the objects, with their centers in `windows`. Faint boxes are many, and count for little."""
    weights = found.scores**3
    return float(weights.sum() if windows is None else weights @ _inside(found, windows).any(0))


def _inside(found: Detections, windows: Sequence[Window]) -> np.ndarray:
    centers, corners = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2, np.array(windows)[:, None]
    return ((centers >= corners[..., :2]) & (centers < corners[..., 2:])).all(-1)


def _viewer(look: Look, tiling: Tiling) -> Callable[[Window], View]:
    @cache
    def view(window: Window, splits: int = SPLITS) -> View:
        found = look(window)
        if splits and tiling.is_full(found.scores):
            parts = grid(window, [math.ceil(side / (2 - OVERLAP)) for side in window.size()])
            return View(window, join([view(part, splits - 1) for part in parts], window))
        return View(window, Detections(found.boxes + np.tile(window[:2], 2), found.scores, found.labels))

    return view


def _best_level(
    view: Callable[[Window], View], levels: Sequence[Sequence[Window]], sizes: Sequence[float | None]
) -> int | None:
    """Each level is compared with the one before it, on a few windows inside those that stood for that one.

    `sizes` has, for each level, the side of an object that would look as large there as in training.
    Gives None if no level shows anything.
    """
    whole = Window(0, 0, *levels[0][-1][2:])
    probes = _probes(levels[0], None, [whole])
    found = join([view(window) for window in probes], whole)
    fit = _plausibility(found, sizes[0])
    gain, merits = 1.0, [SAME_SCENE * fit * (max(AS_TRAINED * fit**3, 1) if sizes[0] else 1)]
    anything = evidence(found) > NOISE * (len(probes) + 1)
    for windows, size in zip(levels[1:], sizes[1:], strict=True):
        seen, before = probes, found
        probes = _probes(windows, before, seen)
        found = join([view(window) for window in probes], whole)
        old, new = evidence(before, probes), max(evidence(found, seen) - NOISE * len(probes), 0)
        gain *= (new + NOISE) / (old + NOISE)
        merits.append(gain * _plausibility(found, size))
        anything |= new > NOISE
    return int(np.argmax(merits)) if anything else None


def _probes(windows: Sequence[Window], before: Detections | None, seen: Sequence[Window]) -> list[Window]:
    """Where the level before has looked, and has most boxes, however faint. Ties are scattered."""
    centers = Detections(np.array(windows), np.ones(len(windows)), np.zeros(len(windows)))
    hints = np.zeros(len(windows)) if before is None else _inside(before, windows) @ before.scores
    scatter = np.random.default_rng(0).random(len(windows))
    return [windows[number] for number in np.lexsort((scatter, -hints, ~_inside(centers, seen).any(0)))[:PROBES]]


def _plausibility(found: Detections, size: float | None) -> float:
    weights = found.scores**3
    if not size or not weights.any():
        return 1.0
    misfit = abs(np.average(np.log(area(found.boxes).clip(min=1)) / 2, weights=weights) - math.log(size))
    return math.exp(-SIZE_PRIOR * misfit)
