"""Images for tests, some of kinds that no installed library writes."""

import struct
import zlib

import numpy as np
from PIL import Image


def scene(seed=0, size=(320, 200)):
    """Like a photo: detail at every scale."""
    rng = np.random.default_rng(seed)
    pixels = np.full((*size[::-1], 3), 128.0)
    for cells, strength in ((4, 70), (12, 40), (40, 25), (120, 12)):
        layer = Image.fromarray(rng.integers(0, 256, (cells, cells, 3), dtype=np.uint8))
        pixels += (np.asarray(layer.resize(size, Image.Resampling.BICUBIC)) / 128 - 1) * strength
    return pixels.clip(0, 255).astype(np.uint8)


def write_tiff(path, pages, tags=None, *, order="<", deflate=False, planar=False):
    """`pages` are arrays of any type. `tags` maps a page's index to more tags, as {number: value}."""
    data = bytearray((b"II*\0" if order == "<" else b"MM\0*") + bytes(4))
    link = 4
    for index, page in enumerate(pages):
        page = np.atleast_3d(page).astype(page.dtype.newbyteorder(order))
        height, width, channels = page.shape
        strips = [plane.tobytes() for plane in (page.transpose(2, 0, 1) if planar else [page])]
        strips = [zlib.compress(strip) if deflate else strip for strip in strips]
        starts = np.cumsum([len(data), *map(len, strips)])[:-1].tolist()
        data += b"".join(strips)
        entries = {256: width, 257: height, 258: [page.itemsize * 8] * channels, 259: 8 if deflate else 1}
        entries |= {262: 2 if channels >= 3 else 1, 273: starts, 277: channels, 278: height}
        entries |= {279: list(map(len, strips)), 284: 1 + planar, 339: ["uif".index(page.dtype.kind) + 1] * channels}
        directory = []
        for tag, value in sorted((entries | (tags or {}).get(index, {})).items()):
            values = value if isinstance(value, list) else [value]
            directory.append(struct.pack(order + "HHII", tag, 4, len(values), len(data) if values[1:] else values[0]))
            data += struct.pack(f"{order}{len(values)}I", *values)
        data[link : link + 4] = struct.pack(order + "I", len(data))
        data += struct.pack(order + "H", len(directory)) + b"".join(directory) + bytes(4)
        link = len(data) - 4
    path.write_bytes(data)
    return path
