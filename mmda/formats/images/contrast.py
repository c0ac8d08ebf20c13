"""Pixels of any depth as 8-bit RGB, at full contrast."""

from collections.abc import Callable

import numpy as np

from mmda.errors import InputError

_TAIL = 0.02  # the share of pixels at each end that may be outliers
_MARGIN = 0.25  # how far past the trusted range a value still counts, as a share of that range
_STRIP = 128  # rows


def to_rgb8(pixels: np.ndarray) -> np.ndarray:
    """An (H, W) or (H, W, 1 to 4) array as (H, W, 3) uint8, without alpha. Any type but uint8 is stretched."""
    channels = pixels[..., None] if pixels.ndim == 2 else pixels
    if channels.ndim != 3 or channels.shape[2] > 4 or not channels.size or channels.dtype.kind not in "buif":
        raise InputError(f"An image must be (H, W) or (H, W, 1 to 4) numbers, not {pixels.shape} {pixels.dtype}.")
    channels = channels[..., : 3 if channels.shape[2] >= 3 else 1]
    if channels.dtype == bool:
        channels = channels * np.uint8(255)
    elif channels.dtype != np.uint8:
        channels = _stretch(channels, *_black_and_white(channels))
    return np.ascontiguousarray(channels) if channels.shape[2] == 3 else np.repeat(channels, 3, axis=2)


def _black_and_white(pixels: np.ndarray) -> tuple[float, float]:
    """The extreme values that are no outliers. One pair serves all channels, which keeps the hues."""
    known = np.isfinite(pixels)
    values = pixels[known]
    if not values.size:
        return 0, 0
    lowest, highest = float(values.min()), float(values.max())
    low, high = _trusted_range(pixels, known)
    # A border or a hole filled with 0 or -9999 lies alone, further below the other values than they spread.
    if low == lowest <= 0 and 2 * np.count_nonzero(others := known & (pixels > lowest)) > values.size:
        other_low, other_high = _trusted_range(pixels, others)
        if 0 < other_high - other_low < float(pixels[others].min()) - lowest:
            low, high = other_low, other_high
    if low == high:  # specks on a flat ground are all that there is to see
        return lowest, highest
    margin = (high - low) * _MARGIN
    values = values[(values >= np.float64(low - margin)) & (values <= np.float64(high + margin))]
    return float(values.min()), float(values.max())


def _trusted_range(pixels: np.ndarray, known: np.ndarray) -> tuple[float, float]:
    """The values that many pixels reach, or a whole 3x3 patch: a small person fills one, and stuck pixels do not."""
    values = pixels[known]
    tail = int(values.size * _TAIL)
    values.partition((tail, values.size - 1 - tail))
    low, high = values[tail], values[-1 - tail]
    if min(pixels.shape[:2]) >= 3:
        pixels = np.where(known, pixels, low)
        low, high = min(low, _patches(np.maximum, pixels).min()), max(high, _patches(np.minimum, pixels).max())
    return float(low), float(high)


def _patches(pick: Callable[[np.ndarray, np.ndarray], np.ndarray], pixels: np.ndarray) -> np.ndarray:
    rows = pick(pick(pixels[:-2], pixels[1:-1]), pixels[2:])
    return pick(pick(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def _stretch(pixels: np.ndarray, black: float, white: float) -> np.ndarray:
    stretched = np.zeros(pixels.shape, dtype=np.uint8)
    if white > black:
        for top in range(0, len(pixels), _STRIP):  # doubles of a whole image would take gigabytes
            strip = np.fmin(np.fmax(pixels[top : top + _STRIP], black, dtype=np.float64), white)  # NaN becomes black
            stretched[top : top + _STRIP] = np.rint((strip - black) / (white - black) * 255)
    return stretched
