"""Boxes from Cityscapes' instance masks, cached because decoding the masks is slow."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
import numpy as np

from mmda.cache_dir import cache_dir
from mmda.formats.files import write_atomically
from mmda.formats.images import open_image
from mmda.formats.problems import FileError, Problems
from mmda.formats.progress import progress

SUFFIX = "_gtFine_instanceIds.png"
CLASSES = {
    24: "person",
    25: "rider",
    26: "car",
    27: "truck",
    28: "bus",
    31: "train",
    32: "motorcycle",
    33: "bicycle",
}


class Mask(msgspec.Struct, array_like=True):
    stamp: tuple[int, int, int]  # the file's size and times when it was read
    size: tuple[int, int]
    boxes: list[tuple[int, int, int, int, int]]  # the pixel value, then x1, y1, x2, y2


def instance_boxes(folder: Path, names: list[str], problems: Problems) -> dict[str, Mask]:
    from filelock import FileLock  # slow to import, and only Cityscapes needs it

    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    cache = cache_dir() / "cityscapes" / f"boxes-v1-{key}.msgpack"
    with ExitStack() as stack:
        cached: dict[str, Mask] = {}
        with suppress(OSError, NotImplementedError):  # the lock only saves other ranks the same work
            cache.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(cache.with_suffix(".lock")))
        with suppress(OSError, msgspec.DecodeError):
            cached = msgspec.msgpack.decode(cache.read_bytes(), type=dict[str, Mask])
        pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
        stack.callback(pool.shutdown, cancel_futures=True)
        jobs = {name: pool.submit(_read_mask, folder / name, cached.get(name)) for name in names}
        masks = {}
        for name, job in progress(jobs.items(), "Finding boxes in Cityscapes masks"):
            with problems.caught():
                masks[name] = job.result()
        if masks != cached:
            with suppress(OSError):
                write_atomically(cache, msgspec.msgpack.encode(masks))
    return masks


def _read_mask(path: Path, cached: Mask | None) -> Mask:
    stamp = (0, 0, 0)
    with suppress(OSError):  # opening it says why
        status = path.stat()
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if cached is not None and cached.stamp == stamp:
        return cached
    with open_image(path) as image:
        values = np.asarray(image)
    if values.ndim != 2:
        raise FileError(path, "is a colour image, not a 16-bit mask of instance ids")
    return Mask(stamp, image.size, _enclose(values))


def _enclose(values: np.ndarray) -> list[tuple[int, int, int, int, int]]:
    """A box for each value of a known class, from the runs of equal pixels in each row."""
    width = values.shape[1]
    is_start = np.ones(values.shape, dtype=bool)
    is_start[:, 1:] = values[:, 1:] != values[:, :-1]
    starts = np.flatnonzero(is_start)
    y, x = np.divmod(starts, width)
    ends = x + np.diff(starts, append=values.size)
    runs = values.ravel()[starts].astype(np.int64)
    order = np.argsort(runs, kind="stable")
    ids, first = np.unique(runs[order], return_index=True)
    low = np.minimum.reduceat(np.stack([x, y], axis=1)[order], first)
    high = np.maximum.reduceat(np.stack([ends, y + 1], axis=1)[order], first)
    known = np.isin(np.where(ids < 1000, ids, ids // 1000), list(CLASSES))
    return [tuple(row) for row in np.column_stack([ids, low, high])[known].tolist()]
