"""Opening an image within the limits, with errors that name it."""

import functools
import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PIL import Image

from mmda.formats import limits
from mmda.formats.images.names import FORMAT_OF, is_video, split_page
from mmda.formats.images.tiff import Page, Reheaded, find_page, is_tiff
from mmda.formats.problems import FileError

# What Pillow's decoders raise on damaged files.
DECODER_ERRORS = (
    *(OSError, SyntaxError, ValueError, EOFError, RuntimeError, LookupError, TypeError, ArithmeticError),
    *(struct.error, Image.DecompressionBombError),
)
# These are known by content, whatever the suffix. The others need their suffix, as some have no signature.
_COMMON = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000")


@contextmanager
def open_file(path: str | os.PathLike[str]) -> Iterator[tuple[Reheaded, Page | None]]:
    """The file behind a path, and its page if it is a TIFF. A failure to decode inside the block names the path."""
    name, number = split_page(path)
    if is_video(name):
        raise FileError(path, f"is a video; name one of its frames, as in {os.path.basename(name)}#1")
    try:
        with Reheaded(io.FileIO(name)) as file:
            if os.fstat(file.fileno()).st_size > limits.IMAGE_BYTES:
                raise ValueError(f"it is larger than the limit of {limits.IMAGE_BYTES // limits.MB} MB")
            page = find_page(file, number) if is_tiff(file) else None
            if page:
                file.head = page.head
            elif number:
                raise ValueError(f"it has no page {number + 1}")
            yield file, page
    except Image.UnidentifiedImageError:
        raise FileError(path, "is not a readable image") from None
    except DECODER_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        raise FileError(path, f"cannot be read as an image: {reason}") from None


@contextmanager
def open_image(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """An image or a page, as Pillow reads it."""
    with open_file(path) as (file, _):
        yield identify(file)


def identify(file: Reheaded) -> Image.Image:
    image = None
    with suppress(Image.UnidentifiedImageError):
        image = Image.open(file, formats=_COMMON)
    if image is None:
        _register_heif()
        own = FORMAT_OF.get(os.path.splitext(file.name)[1].lower(), "HEIF")
        image = Image.open(file, formats=("HEIF", own))
    check_size(*image.size)
    return image


def check_size(width: int, height: int) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise ValueError(f"it has more than the limit of {limits.IMAGE_PIXELS:,} pixels")
    if min(width, height) < 1:
        raise ValueError("it has no pixels")


@functools.cache
def _register_heif() -> None:
    import pillow_heif  # slow to import, and most sets have no HEIC

    pillow_heif.register_heif_opener()
