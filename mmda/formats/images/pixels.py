"""An image's pixels, as every command sees them."""

import os

import numpy as np
from PIL import Image

from mmda.formats.images.contrast import to_rgb8
from mmda.formats.images.deep import decode_with_opencv, image_needs_opencv, page_needs_opencv
from mmda.formats.images.header import image_header, page_header
from mmda.formats.images.opening import identify, open_file
from mmda.formats.images.tiff import Page, Reheaded, Tag
from mmda.formats.orientation import upright_pixels

_STRIP = 128  # rows


def load_image(path: str | os.PathLike[str]) -> np.ndarray:
    """The upright image or page as (H, W, 3) uint8 RGB."""
    with open_file(path) as (file, page):
        if page:
            return _page_pixels(file, page)
        image = identify(file)
        orientation = image_header(image).orientation
        pixels = to_rgb8(decode_with_opencv(file)) if image_needs_opencv(image, file) else _pixels(image)
    return upright_pixels(pixels, orientation)


def verify_image(path: str | os.PathLike[str]) -> None:
    """Decode to the end, which is the only way to notice a truncated file."""
    load_image(path)


def _page_pixels(file: Reheaded, page: Page) -> np.ndarray:
    page_header(page)  # checks the size
    pixels = to_rgb8(decode_with_opencv(file)) if page_needs_opencv(page) else _pixels(identify(file))
    # Both decoders mind that 0 is white only up to 8 bits.
    inverted = page.tags.get(Tag.PhotometricInterpretation) == 0 and page.tags.get(Tag.BitsPerSample, (1,))[0] > 8
    return 255 - pixels if inverted else pixels


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return to_rgb8(np.asarray(image))
    image.load()  # an icon's mode and size are only known then
    image.info.pop("transparency", None)  # alpha is dropped, and Pillow would warn of that
    return _to_array(image if image.mode == "RGB" else image.convert("RGB"))


def _to_array(image: Image.Image) -> np.ndarray:
    """In strips: the three whole copies that np.array(image) makes take longer than decoding a JPEG."""
    width, height = image.size
    pixels = np.empty((height, width, 3), dtype=np.uint8)
    for top in range(0, height, _STRIP):
        pixels[top : top + _STRIP] = np.asarray(image.crop((0, top, width, min(top + _STRIP, height))))
    return pixels
