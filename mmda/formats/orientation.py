"""EXIF orientations 1 to 8, for pixels and for boxes."""

import numpy as np

# Each is a transpose, then a left-right flip, then a top-bottom flip.
_STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if _STEPS[orientation][0] else size


def upright_pixels(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transpose, flip_x, flip_y = _STEPS[orientation]
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[:: -1 if flip_y else 1, :: -1 if flip_x else 1])


def stored_pixels(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo `upright_pixels`. The two quarter turns undo each other, and the rest undo themselves."""
    return upright_pixels(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def upright_boxes(boxes: np.ndarray, orientation: int, width: int, height: int) -> np.ndarray:
    """Move boxes from the stored frame to the upright one, whose size is given."""
    transpose, flip_x, flip_y = _STEPS[orientation]
    x1, y1, x2, y2 = (boxes[:, [1, 0, 3, 2]] if transpose else boxes).T
    if flip_x:
        x1, x2 = width - x2, width - x1
    if flip_y:
        y1, y2 = height - y2, height - y1
    return np.stack([x1, y1, x2, y2], axis=1)
