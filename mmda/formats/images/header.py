"""What an image's file tells without being decoded."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from PIL import Image

from mmda.formats.images.names import DRAWN_MARK, split_page, video_of
from mmda.formats.images.opening import DECODER_ERRORS, check_size, identify, open_file
from mmda.formats.images.tiff import Page, Tag
from mmda.formats.orientation import upright_size
from mmda.formats.video.seeking import check_number
from mmda.formats.video.timeline import timeline_of


class Header(NamedTuple):
    stored: tuple[int, int]  # width and height before EXIF rotation
    orientation: int
    drawn: bool = False  # by mmda, so it is no photo
    pages: int = 1  # of the whole file

    @property
    def upright(self) -> tuple[int, int]:
        return upright_size(self.stored, self.orientation)


def read_header(path: str | os.PathLike[str]) -> Header:
    if video := video_of(path):
        timeline = timeline_of(video)
        check_number(video, timeline, split_page(path)[1])
        return Header(timeline.layout.upright, 1)
    with open_file(path) as (file, page):
        return page_header(page) if page else image_header(identify(file))


def image_header(image: Image.Image) -> Header:
    # Not image.getexif(): it decodes a whole PNG. pillow-heif turns a HEIC upright, and resets this orientation.
    if data := image.info.get("exif"):
        with suppress(*DECODER_ERRORS):  # viewers show a photo with damaged EXIF as it is stored
            exif = Image.Exif()
            exif.load(data)
            return _header(image.size, exif)
    return Header(image.size, 1)


def page_header(page: Page) -> Header:
    """From the tags alone, as Pillow opens no TIFF of colour floats or of doubles."""
    size = int(page.tags[Tag.ImageWidth]), int(page.tags[Tag.ImageLength])
    check_size(*size)
    header = _header(size, page.tags)
    return Header(header.upright, 1, header.drawn, page.pages)  # TIFF decoders turn it upright by themselves


def _header(size: tuple[int, int], tags: Mapping[int, Any]) -> Header:
    orientation = tags.get(Tag.Orientation, 1)
    return Header(size, int(orientation) if orientation in range(1, 9) else 1, tags.get(Tag.Software) == DRAWN_MARK)
