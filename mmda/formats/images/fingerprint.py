"""What one decoding of an image keeps of it."""

import hashlib
import os
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image

from mmda.formats.images.header import image_header
from mmda.formats.images.names import video_of
from mmda.formats.images.opening import identify, open_file
from mmda.formats.images.pixels import decode, decode_page, load_image

SIDE = 16  # of a sketch
_FINE = 4  # a cell sums this many pixels squared, so that it is not rounded to a whole grey level
_LAYOUT = struct.Struct(f"<12sB?{2 * SIDE * SIDE}s")


class Fingerprint(NamedTuple):
    digest: bytes  # of the file, or of the pixels of a TIFF's page or a video's frame
    orientation: int
    blank: bool  # of one grey level, so it shows nothing
    cells: bytes

    @property
    def sketch(self) -> np.ndarray:
        """The stored image in grey levels, as (SIDE, SIDE) floats."""
        return np.frombuffer(self.cells, dtype="<u2").reshape(SIDE, SIDE) / np.float32(_FINE**2)

    def pack(self) -> bytes:
        return _LAYOUT.pack(*self)

    @classmethod
    def unpack(cls, data: bytes) -> "Fingerprint":
        return cls(*_LAYOUT.unpack(data))


def take_fingerprint(path: str | os.PathLike[str]) -> Fingerprint:
    """Decodes to the end, which is the only way to notice a truncated file."""
    if video_of(path):
        return frame_fingerprint(load_image(path))
    digest, orientation, box = hashlib.sha256(), 1, None
    with open_file(path) as (file, page):
        if page:
            image = decode_page(file, page)
            digest.update(repr(image.size).encode() + image.tobytes())
        else:
            while block := file.read(1 << 20):  # bytes, as decoders' versions differ in the pixels they give
                digest.update(block)
            image = identify(file)
            orientation = image_header(image).orientation
            if image.format in ("JPEG", "MPO"):  # decodes faster in grey, and at down to an eighth of its size
                _, box = image.draft("L", (SIDE * _FINE,) * 2) or (None, None)
            image = decode(file, image)
        return _fingerprint(digest.digest(), orientation, image.convert("L"), box)


def frame_fingerprint(pixels: np.ndarray) -> Fingerprint:
    digest = hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes())
    return _fingerprint(digest.digest(), 1, Image.fromarray(pixels).convert("L"), None)


def _fingerprint(
    digest: bytes, orientation: int, grey: Image.Image, box: tuple[float, float, float, float] | None
) -> Fingerprint:
    darkest, brightest = grey.getextrema()
    small = grey.resize((SIDE * _FINE,) * 2, Image.Resampling.BILINEAR, box)
    cells = np.asarray(small).reshape(SIDE, _FINE, SIDE, _FINE).sum(axis=(1, 3)).astype("<u2")
    return Fingerprint(digest[:12], orientation, darkest == brightest, cells.tobytes())
