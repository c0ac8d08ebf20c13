"""Deep images that Pillow would cut to 8 bits, misread or refuse. OpenCV decodes them."""

from contextlib import suppress

import numpy as np
from PIL import Image

from mmda.formats.images.plain_tiff import plain_tiffs
from mmda.formats.images.tiff import Page, Reheaded, Tag

_UNSIGNED, _SIGNED, _FLOAT = 1, 2, 3  # TIFF sample formats
_CMYK = 5


def page_needs_opencv(page: Page) -> bool:
    bits, kind = page.tags.get(Tag.BitsPerSample, (1,))[0], page.tags.get(Tag.SampleFormat, (_UNSIGNED,))[0]
    if (bits <= 8 and kind == _UNSIGNED) or page.tags.get(Tag.PhotometricInterpretation) == _CMYK:
        return False
    exact = [(16, _UNSIGNED)]
    if page.head.startswith(b"II"):  # Pillow swaps the bytes of these when they are big-endian and compressed
        exact += [(16, _SIGNED), (32, _SIGNED), (32, _FLOAT)]
    return page.tags.get(Tag.SamplesPerPixel, 1) > 1 or (bits, kind) not in exact


def image_needs_opencv(image: Image.Image, file: Reheaded) -> bool:
    if image.mode not in ("RGB", "RGBA", "LA") or image.format not in ("PNG", "PPM", "JPEG2000"):
        return False
    if image.format == "JPEG2000":  # the depth is in the codestream's first segment
        file.seek(0)
        _, _, segment = file.read(1 << 20).partition(b"\xff\x4f\xff\x51")
        return len(segment) > 38 and segment[38] & 0x7F >= 8
    arguments = image.tile[0].args  # type: ignore[attr-defined]
    return ";16" in arguments if isinstance(arguments, str) else arguments[-1] > 255  # a raw mode, or a PPM's maximum


def decode_with_opencv(file: Reheaded, page: Page | None = None) -> np.ndarray:
    """(H, W, 1) or (H, W, 3) RGB values, at their stored depth."""
    file.seek(0)
    return np.dstack([_decode(data) for data in (plain_tiffs(file, page) if page else [file.read()])])


def _decode(data: bytes) -> np.ndarray:
    try:
        import cv2  # slow to import, and few sets need it
    except ImportError as error:
        raise ValueError(f"its depth needs OpenCV, which does not load ({error})") from None

    with suppress(cv2.error):
        if (pixels := cv2.imdecode(np.frombuffer(data, dtype=np.uint8), cv2.IMREAD_UNCHANGED)) is not None:
            return pixels if pixels.ndim == 2 else pixels[..., 2::-1] if pixels.shape[2] >= 3 else pixels[..., 0]
    raise ValueError("it is damaged, or stores its pixels in a way that OpenCV does not decode")
