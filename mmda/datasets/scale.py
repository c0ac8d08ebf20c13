"""Choosing the scale at which a model sees a set, from the sizes of its images and objects."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from mmda.datasets.resize import Resize
from mmda.formats import LabelSet
from mmda.geometry import area
from mmda.tiling import Tiling
from mmda.tiling.windows import SLACK

# Sides of a set's small objects. They are not shrunk under the first, and are enlarged to the second.
KEPT, ENLARGED = 32, 20
MOST_ZOOM = 2.0
LARGEST_WINDOW = (1024, 640)
USUAL_PHOTO = 2048
FEWEST = 10  # boxes, for a class's size to count
MINORITY = 0.04  # of the images, for their size to count


@dataclass(frozen=True)
class Scale:
    whole: Resize  # of a whole training image
    window: Resize  # the model's: a larger training image is cropped to it
    tiling: Tiling
    most_objects: int  # in a window

    def preprocessor_settings(self) -> dict[str, Any]:
        tiling = {key: value for key, value in asdict(self.tiling).items() if value is not None}
        return {"resize": asdict(self.window), "tiling": tiling}


def choose_scales(streams: Mapping[str, LabelSet], start: Resize) -> dict[str, Scale]:
    """`start` is the config's size, which stays unless objects are too small in it.

    A stream's own boxes decide, be they real or a labeller's. One without any follows the first.
    """
    first = _whole(next(iter(streams.values())), start) or start
    return {name: _scale(images, start, _whole(images, start) or first) for name, images in streams.items()}


def tiling_for(images: LabelSet, start: Resize, from_data: bool) -> Tiling:
    """That of a model that trains on `images`."""
    return choose_scales({"source": images}, start)["source"].tiling if from_data else unknown_tiling(start)


def unknown_tiling(resize: Resize) -> Tiling:
    """For a model that records no scale. An image of the size of most data sets' is seen whole, as in its training."""
    return Tiling((resize.long_side, resize.short_side), whole_up_to=USUAL_PHOTO)


def _is_fixed(start: Resize) -> bool:
    """Whether the model takes every image at one size, as those from other libraries do."""
    return start.enlarge or not start.keep_ratio or start.style != "mmdet"


def _factors(images: LabelSet, resize: Resize) -> np.ndarray:
    return np.sqrt([math.prod(resize.size(r.width, r.height)) / (r.width * r.height) for r in images.images])


def _sides(images: LabelSet, factors: np.ndarray) -> np.ndarray:
    pairs = zip(images.images, factors, strict=True)
    return np.concatenate([np.sqrt(area(record.boxes[~record.crowd])) * factor for record, factor in pairs])


def _small_side(images: LabelSet, factors: np.ndarray) -> float:
    """The lower quartile, or the median of the smallest class if that is less."""
    sides, labels = _sides(images, factors), np.concatenate([r.labels[~r.crowd] for r in images.images])
    classes = [np.median(sides[labels == label]) for label in np.flatnonzero(np.bincount(labels) >= FEWEST)]
    return max(min([np.quantile(sides, 0.25), *classes]), 1)


def _whole(images: LabelSet, start: Resize) -> Resize | None:
    """Images from a far larger camera, such as a labelled target's, have a say though they hold few of the boxes."""
    longest = np.array([max(record.width, record.height) for record in images.images])
    larger = [images.images[number] for number in np.flatnonzero(longest >= 2 * np.median(longest))]
    usual = _raised(images, start)
    theirs = _raised(replace(images, images=larger), start) if len(larger) >= MINORITY * len(longest) else None
    if usual and theirs and theirs.long_side > usual.long_side and not _is_fixed(start):
        return replace(usual, long_side=theirs.long_side, short_side=theirs.short_side)
    return usual


def _raised(images: LabelSet, start: Resize) -> Resize | None:
    if not any((~record.crowd).any() for record in images.images):
        return None
    factors = _factors(images, start)
    zoom = round(min(ENLARGED / _small_side(images, np.ones_like(factors)), MOST_ZOOM), 1)
    zoom = zoom if zoom >= SLACK and not _is_fixed(start) else 1
    gain = min(KEPT / _small_side(images, factors), zoom / np.median(factors))
    if gain < SLACK or (_is_fixed(start) and _longest(images) <= LARGEST_WINDOW[0]):
        return start
    long, short = (math.ceil(side * gain) for side in (start.long_side, start.short_side))
    return replace(start, long_side=long, short_side=short, zoom=max(float(zoom), start.zoom))


def _longest(images: LabelSet) -> int:
    return max(max(record.width, record.height) for record in images.images)


def _scale(images: LabelSet, start: Resize, whole: Resize) -> Scale:
    own = np.sort([(record.width, record.height) for record in images.images])[:, ::-1]
    resized = np.sort([whole.size(record.width, record.height) for record in images.images])[:, ::-1]
    factors, whole_up_to = _factors(images, whole), 0
    if _is_fixed(start):
        window, span = start, whole.long_side / start.long_side
        tile = np.median(own, 0) / span
        whole_up_to = max(_longest(images), LARGEST_WINDOW[0]) if span == 1 else 0
    else:
        # No larger than the images, so that the same scene in more pixels is shrunk to their size.
        long = int(min(resized.max(), max(LARGEST_WINDOW[0], start.long_side)))
        short = min(long, whole.short_side, max(LARGEST_WINDOW[1], start.short_side))
        window = replace(whole, long_side=long, short_side=short)
        tile, span = np.array([long, short]) / np.median(factors), np.median((resized / [long, short]).max(1))
    sides = _sides(images, factors) / np.median(factors)
    tiling = Tiling(
        tuple(max(round(side), 1) for side in tile.tolist()),
        round(float(span), 2) if span >= SLACK else 1.0,
        whole_up_to,
        round(float(np.exp(np.log(sides.clip(min=1)).mean())), 1) if len(sides) else None,
    )
    # Objects cluster, so a window may hold twice its share.
    shares = (2 * window.long_side * window.short_side / resized.prod(1)).clip(max=1)
    counts = [(~record.crowd).sum() for record in images.images]
    return Scale(whole, window, tiling, math.ceil((counts * shares).max()))
