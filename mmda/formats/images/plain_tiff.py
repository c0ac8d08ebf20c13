"""A page as plain grey or RGB TIFFs. OpenCV misreads planar and multi-band deep pages without a word."""

import os
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np

from mmda.formats.images.tiff import Page, Tag

_STRIPS, _TILES = (Tag.StripOffsets, Tag.StripByteCounts), (Tag.TileOffsets, Tag.TileByteCounts)
_LAYOUT = (
    *(Tag.ImageWidth, Tag.ImageLength, Tag.Orientation, Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength),
    *(Tag.BitsPerSample, Tag.SampleFormat, Tag.Compression, Tag.Predictor),
)
_GREY, _RGB, _PLANAR, _LONG = 1, 2, 2, 4


def plain_tiffs(file: IO[bytes], page: Page) -> Iterator[bytes]:
    """One TIFF of the page; or, where it stores its channels one after another, one for each that is shown."""
    channels = page.tags.get(Tag.SamplesPerPixel, 1)
    planes = channels if page.tags.get(Tag.PlanarConfiguration) == _PLANAR else 1
    if channels != planes and channels not in (3, 4):
        raise ValueError(f"it has {channels} interleaved channels; save it with 1, 3 or 4")
    if page.tags.get(Tag.PhotometricInterpretation, _GREY) > _RGB:
        raise ValueError("it is deep, and neither grey nor RGB")
    entries = {tag: np.atleast_1d(page.tags[tag])[:1].tolist() for tag in _LAYOUT if tag in page.tags}
    entries[Tag.SamplesPerPixel] = [channels // planes]
    entries[Tag.PhotometricInterpretation] = [_GREY if channels == planes else _RGB]
    if channels // planes == 4:
        entries[Tag.ExtraSamples] = [0]
    starts, sizes = _TILES if Tag.TileOffsets in page.tags else _STRIPS
    chunks = np.array([page.tags[starts], page.tags[sizes]]).reshape(2, planes, -1)
    if max(chunks[1].sum(), chunks.sum(axis=0).max()) > os.fstat(file.fileno()).st_size:
        raise ValueError("a page is cut off or damaged")
    for plane in range(3 if planes >= 3 else 1):
        data, entries[starts], entries[sizes] = bytearray(8), [], chunks[1, plane].tolist()
        for start, size in chunks[:, plane].T.tolist():
            entries[starts].append(len(data))
            file.seek(start)
            data += file.read(size)
        yield _finish(data, entries, page.head[:2])


def _finish(data: bytearray, entries: dict[Tag, list[int]], byte_order: bytes) -> bytes:
    """Add the directory and the header to pixel data that starts at byte 8."""
    order, directory = "<" if byte_order == b"II" else ">", b""
    for tag, values in sorted(entries.items()):
        value = len(data) if len(values) > 1 else values[0]
        directory += struct.pack(f"{order}HHII", tag, _LONG, len(values), value)
        data += struct.pack(f"{order}{len(values)}I", *values)
    data[:8] = byte_order + struct.pack(f"{order}HI", 42, len(data))
    return b"".join([data, struct.pack(f"{order}H", len(entries)), directory, bytes(4)])
