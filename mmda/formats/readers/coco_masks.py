"""The box around a COCO `segmentation`."""

import re

import msgspec

from mmda.formats import limits
from mmda.formats.readers.shapes import Corners, around


class _Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


def mask_corners(raw: msgspec.Raw) -> Corners | None:
    """None if there is no mask."""
    if bytes(raw) in (b"", b"null", b"[]", b"{}", b'""'):
        return None
    try:
        mask = msgspec.json.decode(raw, type=list[list[float] | float] | _Runs, strict=False)
    except msgspec.DecodeError as error:
        raise ValueError(f"its segmentation is neither polygons nor run lengths: {error}") from None
    if isinstance(mask, list):
        flat = [value for part in mask for value in (part if isinstance(part, list) else [part])]
        return around(flat) if flat else None
    return _around_runs(mask)


def _around_runs(mask: _Runs) -> Corners:
    from pycocotools import mask as masks  # slow to import, and few files need it

    # pycocotools trusts its input.
    counts = mask.counts
    sound = re.fullmatch("[0-o]*[0-O]", counts) if isinstance(counts, str) else min(counts, default=-1) >= 0
    pixels = mask.size[0] * mask.size[1]
    if (
        not sound
        or min(mask.size) < 1
        or pixels > limits.IMAGE_PIXELS
        or (isinstance(counts, list) and sum(counts) != pixels)
    ):
        raise ValueError("its run lengths are damaged")
    runs = {"size": list(mask.size), "counts": counts}
    x, y, width, height = masks.toBbox(
        runs if isinstance(counts, str) else masks.frPyObjects(runs, *mask.size)
    ).tolist()
    return x, y, x + width, y + height
