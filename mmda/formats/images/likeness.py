"""Whether two images are one photo, but for compression and size."""

import numpy as np
from PIL import Image

_CELL = 8  # pixels. JPEG keeps the mean of such a block, whatever else it loses
_SLACK = np.array([5, 12, 12])  # levels of Y, Cb and Cr by which compression may move a cell
_EDGE_SLACK = np.array([0.03, 0.3, 0.3])  # and more, as a share of the contrast around it
_RESIZED_SLACK = 0.15  # resizing may move an edge by half a pixel
_LEAST_CORRELATION = 0.95


def same_photo(first: np.ndarray, second: np.ndarray) -> bool:
    """For (H, W, 3) RGB images: they agree everywhere, and have detail in common."""
    if np.array_equal(first, second):
        return True
    height, width = np.maximum(np.minimum(first.shape[:2], second.shape[:2]) // _CELL, 1).tolist()
    ours, theirs = (_cells(pixels, width, height) for pixels in (first, second))
    around = _neighbours((ours + theirs) / 2)
    edge_slack = _EDGE_SLACK + (_RESIZED_SLACK if first.shape != second.shape else 0)
    if (np.abs(ours - theirs) > _SLACK + edge_slack * np.ptp(around, axis=0)).any():
        return False  # something has moved, or is veiled
    # Near-empty frames agree everywhere too, but their faint specks and their noise do not.
    one, other = (cells[..., :1] - _neighbours(cells[..., :1]).mean(axis=0) for cells in (ours, theirs))
    return bool(2 * np.sum(one * other) > _LEAST_CORRELATION * np.sum(one**2 + other**2))


def _cells(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    bands = (band.convert("F") for band in Image.fromarray(pixels).convert("YCbCr").split())
    return np.dstack([np.asarray(band.resize((width, height), Image.Resampling.BILINEAR)) for band in bands])


def _neighbours(cells: np.ndarray) -> np.ndarray:
    """(9, H, W, C): the 3x3 cells around each."""
    height, width, _ = cells.shape
    padded = np.pad(cells, ((1, 1), (1, 1), (0, 0)), mode="edge")
    return np.stack([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)])
