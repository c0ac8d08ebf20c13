"""Frames that lie far behind their key frame, kept decoded in the cache folder. Losing them only costs time."""

import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from mmda.cache_dir import cache_dir
from mmda.formats.images import memo
from mmda.formats.video.seeking import check_number, frames_at, frames_before
from mmda.formats.video.timeline import timeline_of

MOST_BYTES, MOST_FRAMES = 4 << 30, 5000
_KEEP_FREE = 5 << 30
_CHEAP = 4  # so many frames decode about as fast as one is read from a disk
_TRIM_EVERY = 32
_writes = count()


def load_frame(path: str, number: int) -> np.ndarray:
    timeline = timeline_of(path)
    check_number(path, timeline, number)
    with suppress(OSError, ValueError):  # absent or cut short
        return np.fromfile(_entry(path, number), np.uint8).reshape(*timeline.layout.upright[::-1], 3)
    [frame] = frames_at(path, [number])
    pixels = frame.pixels()
    keep_frame(path, number, pixels)
    return pixels


def keep_frame(path: str, number: int, pixels: np.ndarray) -> None:
    if frames_before(timeline_of(path), number) <= _CHEAP:
        return
    entry = _entry(path, number)
    with suppress(OSError):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if next(_writes) % _TRIM_EVERY == 0:
            _trim(entry.parent)
        if shutil.disk_usage(entry.parent).free > _KEEP_FREE:
            partial = entry.with_suffix(f".{os.urandom(4).hex()}.frame")
            pixels.tofile(partial)
            partial.replace(entry)


def _entry(path: str, number: int) -> Path:
    return cache_dir() / "frames" / f"{memo.file_key(path, 'frame', number).hex()}.frame"


def _trim(folder: Path) -> None:
    entries = sorted(((entry.stat(), entry) for entry in folder.glob("*.frame")), key=lambda own: -own[0].st_mtime)
    used = 0
    for place, (status, entry) in enumerate(entries):
        used += status.st_size
        if used > MOST_BYTES or place >= MOST_FRAMES:
            entry.unlink(missing_ok=True)
