"""Whether a frame shows something that an earlier one does not, beyond noise and flicker."""

import numpy as np
from PIL import Image

from mmda.formats.video.decoding import Frame

_CELL, _MOST_CELLS = 4, 480  # pixels that a cell spans at least, and cells along the longer side
_BLOCK = 4  # cells. Faint, wide changes show in blocks, where the noise averages out
_MEAN = Image.Resampling.BOX
_FLICKER = 8  # levels by which a whole frame may brighten or darken
# Noise is everywhere, and an object in one place: a change is this many times what 99% of the cells stay under,
_ABOVE_NOISE = 2.5
_CELL_LEVELS, _BLOCK_LEVELS = (12, 48), (5, 12)  # but no less and no more than these
# A change that is everywhere too, as in a pan through fog, keeps most of its spread in blocks. Noise keeps a third,
# but more in Cb and Cr, which are stored coarser.
_SPREAD_LEVELS, _SPREAD_SHARE = 1.5, 0.55


def cells_of(frame: Frame) -> np.ndarray:
    """(3, H, W): the mean Y, Cb and Cr of each cell."""
    width, height = frame.layout.upright
    cell = max(_CELL, max(width, height) / _MOST_CELLS)
    size = max(_BLOCK, round(width / cell)), max(_BLOCK, round(height / cell))
    return np.asarray(Image.fromarray(frame.pixels(size, "AREA")).convert("YCbCr"), np.float32).transpose(2, 0, 1)


def differ(first: np.ndarray, second: np.ndarray) -> bool:
    for band, gaps in enumerate(first - second):
        gaps -= np.clip(np.median(_some(gaps)), -_FLICKER, _FLICKER)
        blocks = np.asarray(Image.fromarray(gaps).resize(np.floor_divide(gaps.shape[::-1], _BLOCK).tolist(), _MEAN))
        everywhere = band == 0 and blocks.std() > max(_SPREAD_LEVELS, _SPREAD_SHARE * _some(gaps).std())
        if everywhere or _stands_out(gaps, _CELL_LEVELS) or _stands_out(blocks, _BLOCK_LEVELS):
            return True
    return False


def _stands_out(gaps: np.ndarray, levels: tuple[int, int]) -> bool:
    gaps = np.abs(gaps)
    most = gaps.max()
    return bool(most > levels[0] and most > min(_ABOVE_NOISE * np.quantile(_some(gaps), 0.99), levels[1]))


def _some(gaps: np.ndarray) -> np.ndarray:
    return gaps.ravel()[:: gaps.size // 4096 | 1]
