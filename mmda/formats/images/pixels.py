"""An image's pixels, as every command sees them."""

import os

import numpy as np
from PIL import Image, ImageOps

from mmda.formats.images.contrast import to_rgb8
from mmda.formats.images.deep import decode_with_opencv, image_needs_opencv, page_needs_opencv
from mmda.formats.images.header import image_header, page_header
from mmda.formats.images.names import split_page, video_of
from mmda.formats.images.opening import identify, open_file
from mmda.formats.images.tiff import Page, Reheaded, Tag
from mmda.formats.orientation import upright_pixels
from mmda.formats.video.store import load_frame

_STRIP = 128  # rows


def load_image(path: str | os.PathLike[str]) -> np.ndarray:
    """The upright image, page or frame as (H, W, 3) uint8 RGB."""
    if video_of(path):
        return load_frame(*split_page(path))
    with open_file(path) as (file, page):
        if page:
            return _to_array(decode_page(file, page))
        image = identify(file)
        orientation = image_header(image).orientation
        return upright_pixels(_to_array(decode(file, image)), orientation)


def decode(file: Reheaded, image: Image.Image) -> Image.Image:
    """The stored pixels, as 8-bit RGB or grey."""
    if image_needs_opencv(image, file):
        return Image.fromarray(to_rgb8(decode_with_opencv(file)))
    if image.mode.startswith(("I", "F")):
        signed = image.format == "FITS" and image.mode.startswith("I;16")  # which Pillow reads as unsigned
        return Image.fromarray(to_rgb8(np.asarray(image).astype(np.int16) if signed else np.asarray(image)))
    image.load()  # an icon's mode is only known then
    image.info.pop("transparency", None)  # alpha is dropped, and Pillow would warn of that
    return image if image.mode in ("RGB", "L") else image.convert("RGB")


def decode_page(file: Reheaded, page: Page) -> Image.Image:
    """The upright pixels, as 8-bit RGB or grey."""
    page_header(page)  # checks the size
    if page_needs_opencv(page):
        image = Image.fromarray(to_rgb8(decode_with_opencv(file, page)))
    else:
        image = decode(file, identify(file))
    # Both decoders mind that 0 is white only up to 8 bits.
    inverted = page.tags.get(Tag.PhotometricInterpretation) == 0 and page.tags.get(Tag.BitsPerSample, (1,))[0] > 8
    return ImageOps.invert(image) if inverted else image


def _to_array(image: Image.Image) -> np.ndarray:
    """In strips: the three whole copies that np.array(image) makes take longer than decoding a JPEG."""
    image = image if image.mode == "RGB" else image.convert("RGB")
    width, height = image.size
    pixels = np.empty((height, width, 3), dtype=np.uint8)
    for top in range(0, height, _STRIP):
        pixels[top : top + _STRIP] = np.asarray(image.crop((0, top, width, min(top + _STRIP, height))))
    return pixels
