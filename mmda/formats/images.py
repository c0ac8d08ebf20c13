"""Image headers and pixels."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from mmda.formats import limits
from mmda.formats.files import StrPath
from mmda.formats.orientation import upright_pixels, upright_size
from mmda.formats.problems import FileError

# Pillow picks a decoder by content, and some of its others start outside programs.
_DECODERS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "AVIF")
_DECODER_ERRORS = (OSError, SyntaxError, ValueError, EOFError, struct.error, Image.DecompressionBombError)
_STRIP = 128  # rows


class Header(NamedTuple):
    stored: tuple[int, int]  # width and height before EXIF rotation
    orientation: int

    @property
    def upright(self) -> tuple[int, int]:
        return upright_size(self.stored, self.orientation)


@contextmanager
def open_image(path: StrPath) -> Iterator[Image.Image]:
    """An image within the limits. A failure to decode it inside the block names the file."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limits.IMAGE_BYTES:
                raise ValueError(f"it is larger than the limit of {limits.IMAGE_BYTES // limits.MB} MB")
            image = Image.open(file, formats=_DECODERS)
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise ValueError(f"it has more than the limit of {limits.IMAGE_PIXELS:,} pixels")
            yield image
    except Image.UnidentifiedImageError:
        raise FileError(path, f"is not a readable image ({', '.join(_DECODERS)})") from None
    except _DECODER_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        raise FileError(path, f"cannot be read as an image: {reason}") from None


def read_header(path: StrPath) -> Header:
    with open_image(path) as image:
        return Header(image.size, _orientation(image))


def load_image(path: StrPath) -> np.ndarray:
    """The upright image as (H, W, 3) uint8 RGB."""
    with open_image(path) as image:
        orientation = _orientation(image)
        if image.mode.startswith(("I", "F")):
            pixels = np.repeat(_eight_bits(np.asarray(image))[..., None], 3, axis=2)
        else:
            image.info.pop("transparency", None)  # alpha is dropped, and Pillow would warn of that
            pixels = _to_array(image if image.mode == "RGB" else image.convert("RGB"))
    return upright_pixels(pixels, orientation)


def verify_image(path: StrPath) -> None:
    """Decode to the end, which is the only way to notice a truncated file."""
    with open_image(path) as image:
        image.draft(None, (1, 1))  # a JPEG decodes faster at an eighth of its size
        image.load()


def _orientation(image: Image.Image) -> int:
    # Not image.getexif(): it decodes a whole PNG. Pillow turns a TIFF upright by itself.
    if data := image.info.get("exif"):
        with suppress(*_DECODER_ERRORS):  # viewers show a photo with damaged EXIF as it is stored
            exif = Image.Exif()
            exif.load(data)
            if (value := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
                return int(value)
    return 1


def _to_array(image: Image.Image) -> np.ndarray:
    """In strips: the three whole copies that np.array(image) makes take longer than decoding a JPEG."""
    width, height = image.size
    pixels = np.empty((height, width, 3), dtype=np.uint8)
    for top in range(0, height, _STRIP):
        pixels[top : top + _STRIP] = np.asarray(image.crop((0, top, width, min(top + _STRIP, height))))
    return pixels


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale by the sensor depth that the brightest pixel implies: 16-bit files often hold 10 to 14 bits."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(min=0)
    top = float(values.max())
    depths = (1, 8, 10, 12, 14, 16) if pixels.dtype.kind == "f" else (8, 10, 12, 14, 16)
    white = next((2**bits - 1 for bits in depths if top <= 2**bits - 1), top)
    return np.rint(values * (255 / white)).astype(np.uint8)
