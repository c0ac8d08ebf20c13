"""Whether two images are one photo, but for compression and size."""

import numpy as np
from PIL import Image

_CELL = 8  # pixels. JPEG keeps the mean of such a block, whatever else it loses
# How far a cell may differ in Y, Cb and Cr:
_LEAST_SLACK, _MOST_SLACK = np.array([1, 3, 3]), np.array([6, 12, 12])  # levels
_SPREAD_SLACK = 6  # between those, this many times the typical difference
_EDGE_SLACK = np.array([0.02, 0.3, 0.3])  # plus this share of the contrast around the cell
_RESIZED_SLACK = 0.15  # and this share too, as resizing may move an edge by half a pixel

_CONTRAST_CHANGE, _ROUNDING = 0.02, 0.1  # a share, and levels
_LEAST_CORRELATION = 0.85


def same_photo(first: np.ndarray, second: np.ndarray) -> bool:
    """For (H, W, 3) RGB images."""
    if np.array_equal(first, second):
        return True
    height, width = np.maximum(np.minimum(first.shape[:2], second.shape[:2]) // _CELL, 1).tolist()
    ours, theirs = (_cells(pixels, width, height) for pixels in (first, second))
    resized = first.shape != second.shape
    return (
        _same_contrast(ours[..., :1], theirs[..., :1])
        and _nothing_moved(ours, theirs, resized=resized)
        and _share_detail(ours[..., :1], theirs[..., :1])
        and _camera_still(ours[..., 0], theirs[..., 0], pixels=1 if resized else 0.5)
    )


def _same_contrast(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Fog too thin to move any cell far still lowers the contrast."""
    one, other = (_neighbours(cells).mean(axis=0).std() for cells in (ours, theirs))  # without the noise
    return bool(abs(one - other) <= _CONTRAST_CHANGE * one + _ROUNDING)


def _nothing_moved(ours: np.ndarray, theirs: np.ndarray, *, resized: bool) -> bool:
    """Compression errs a little everywhere. An object that moved errs much in one place."""
    gaps = np.abs(ours - theirs)
    slack = np.minimum(_LEAST_SLACK + _SPREAD_SLACK * gaps.mean(axis=(0, 1)), _MOST_SLACK)
    contrast = np.ptp(_neighbours((ours + theirs) / 2), axis=0)
    return bool((gaps <= slack + (_EDGE_SLACK + resized * _RESIZED_SLACK) * contrast).all())


def _share_detail(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Near-empty frames agree everywhere, but their faint specks and their noise do not."""
    one, other = ((cells - _neighbours(cells).mean(axis=0))[1:-1, 1:-1] for cells in (ours, theirs))
    return bool(2 * np.sum(one * other) > _LEAST_CORRELATION * np.sum(one**2 + other**2))


def _camera_still(ours: np.ndarray, theirs: np.ndarray, *, pixels: float) -> bool:
    """Unless a pan and zoom of this many pixels explain most of the difference (Lucas-Kanade)."""
    down, across = np.gradient((ours + theirs) / 2)
    y, x = (axis / (size - 1) * 2 - 1 for axis, size in zip(np.indices(ours.shape), ours.shape, strict=True))
    motions = np.stack([across, down, across * x, down * y], axis=-1).reshape(-1, 4)
    gaps = (ours - theirs).ravel()
    amounts = np.linalg.lstsq(motions, gaps, rcond=0.05)[0]  # stripes tell of one direction only
    shift = _CELL * np.sqrt(amounts**2 @ [1, 1, 1 / 3, 1 / 3])  # the mean of x squared is a third
    return bool(shift < pixels or np.var(motions @ amounts) < np.var(gaps) / 2)


def _cells(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    bands = (band.convert("F") for band in Image.fromarray(pixels).convert("YCbCr").split())
    return np.dstack([np.asarray(band.resize((width, height), Image.Resampling.BILINEAR)) for band in bands])


def _neighbours(cells: np.ndarray) -> np.ndarray:
    """(9, H, W, C): the 3x3 cells around each."""
    height, width, _ = cells.shape
    padded = np.pad(cells, ((1, 1), (1, 1), (0, 0)), mode="edge")
    return np.stack([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)])
