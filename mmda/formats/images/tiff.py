"""The pages of a TIFF. Pillow walks every page before the one it seeks, so a stack would take quadratic time."""

import functools
import io
import os
from typing import IO, NamedTuple

from PIL import ExifTags, TiffImagePlugin

from mmda.formats import limits

Tag = ExifTags.Base
Tags = TiffImagePlugin.ImageFileDirectory_v2

_REDUCED, _MASK = 1, 4  # bits of NewSubfileType


class Page(NamedTuple):
    head: bytes  # the file's first bytes, had this page been its first
    tags: Tags
    pages: int  # of the whole file


class Reheaded(io.BufferedReader):
    """A file whose first bytes read as `head`."""

    head = b""

    def read(self, size: int | None = -1) -> bytes:
        if not self.head:
            return super().read(size)
        head = self.head[self.tell() :]
        data = super().read(size)
        return head[: len(data)] + data[len(head) :]


def is_tiff(file: io.BufferedReader) -> bool:
    return file.peek(4)[:4] in TiffImagePlugin.PREFIXES


def find_page(file: io.BufferedReader, page: int) -> Page:
    head = _head(file)
    tags = _load(file, head, Tags(head).next)
    offsets = [tags.offset]
    if tags.next:
        status = os.fstat(file.fileno())
        offsets = _photo_offsets(file.name, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    if page >= len(offsets):
        raise ValueError(f"it has no page {page + 1}")
    if offsets[page] != tags.offset:
        tags = _load(file, head, offsets[page])
    half = len(head) // 2
    head = head[:half] + offsets[page].to_bytes(half, "little" if head.startswith(b"II") else "big")
    return Page(head, tags, len(offsets))


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(16)
    return head if b"+" in head[2:4] else head[:8]  # a BigTIFF's offsets have 8 bytes


def _load(file: IO[bytes], head: bytes, offset: int) -> Tags:
    tags = Tags(head)
    tags.next = -1  # Pillow only warns of a short read, and leaves this as it is
    if 0 < offset < os.fstat(file.fileno()).st_size:
        file.seek(offset)
        tags.load(file)
    if tags.next == -1 or Tag.ImageWidth not in tags or Tag.ImageLength not in tags:
        raise ValueError("a page is cut off or damaged")
    return tags


@functools.lru_cache(maxsize=4096)
def _photo_offsets(path: str, stamp: tuple[int, ...]) -> list[int]:
    """Where the pages start, without thumbnails, pyramid levels and masks. `stamp` keeps the cache fresh."""
    is_photo: dict[int, bool] = {}
    with open(path, "rb") as file:
        head = _head(file)
        offset = Tags(head).next
        while offset and offset not in is_photo:
            if len(is_photo) == limits.IMAGE_PAGES:
                raise ValueError(f"it has more than the limit of {limits.IMAGE_PAGES:,} pages")
            tags = _load(file, head, offset)
            extra = tags.get(Tag.NewSubfileType, 0) & (_REDUCED | _MASK) or tags.get(Tag.SubfileType) == 2
            is_photo[offset] = not extra
            offset = tags.next
    return [offset for offset, photo in is_photo.items() if photo] or list(is_photo)[:1]
