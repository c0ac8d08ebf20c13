"""Deep images that Pillow would cut to 8 bits, misread or refuse. OpenCV decodes them."""

import numpy as np
from PIL import Image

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


def decode_with_opencv(file: Reheaded) -> np.ndarray:
    """(H, W) or (H, W, 3) RGB values, as they are stored."""
    try:
        import cv2  # slow to import, and few sets need it
    except ImportError as error:
        raise ValueError(f"its depth needs OpenCV, which does not load ({error})") from None

    data = np.memmap(file, mode="c")  # a private view: only the page is read, and the file is not changed
    data[: len(file.head)] = list(file.head)
    try:
        pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise ValueError("it is damaged, or stores its pixels in a way that OpenCV does not decode")
    return pixels if pixels.ndim == 2 else pixels[..., 2::-1] if pixels.shape[2] >= 3 else pixels[..., 0]
