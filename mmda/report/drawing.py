"""Boxes drawn on an image, and saved so that the picture is never taken for a photo."""

import colorsys
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageDraw, ImageFont

from mmda.errors import InputError
from mmda.formats.files import write_atomically
from mmda.formats.images.header import DRAWN_MARK, read_header

_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP"}  # those that keep the mark


def class_colour(label: int) -> tuple[int, int, int]:
    """A light colour that black text shows on. Negative labels, which mark ignored regions, are grey."""
    if label < 0:
        return 190, 190, 190
    red, green, blue = colorsys.hsv_to_rgb((0.33 + label * 0.618) % 1, 0.65, 255)  # golden steps stay apart
    return int(red), int(green), int(blue)


def draw_boxes(image: np.ndarray, boxes: ArrayLike, captions: Sequence[str], labels: ArrayLike) -> Image.Image:
    """A copy of an RGB image with (N, 4) corner boxes coloured by label. Earlier boxes end up on top."""
    picture = Image.fromarray(image).copy()
    pen = ImageDraw.Draw(picture)
    font = ImageFont.load_default(max(10, max(picture.size) // 80))
    line = max(1, round(max(picture.size) / 500))
    rows = zip(np.reshape(boxes, (-1, 4)).tolist(), captions, np.asarray(labels).tolist(), strict=True)
    for (x1, y1, x2, y2), caption, label in reversed(list(rows)):
        colour = class_colour(label)
        pen.rectangle((x1, y1, max(x1, x2 - 1), max(y1, y2 - 1)), outline=colour, width=line)
        if caption:
            _, _, width, height = pen.textbbox((2, 1), caption, font=font)
            left, top = max(0, min(x1, picture.width - width)), max(0, y1 - height - 1)
            pen.rectangle((left, top, left + width + 1, top + height), fill=colour)
            pen.text((left + 2, top), caption, fill="black", font=font)
    return picture


def save_drawing(picture: Image.Image, path: str | os.PathLike[str]) -> None:
    """Write a picture with mmda's mark. It replaces only a file that has the mark too."""
    path = Path(path)
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(_FORMATS)}.")
    if os.path.lexists(path) and not _is_drawn(path):
        raise InputError(f"{path} exists, and mmda did not draw it. Move it, or draw into another folder.")
    exif, data = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Software] = DRAWN_MARK
    try:
        picture.save(data, _FORMATS[path.suffix.lower()], quality=90, exif=exif)
        write_atomically(path, data.getvalue())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from None


def _is_drawn(path: Path) -> bool:
    with suppress(InputError):
        return path.is_file() and read_header(path).drawn
    return False
