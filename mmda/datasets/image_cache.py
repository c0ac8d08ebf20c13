"""Decoded, resized images on disk, shared by loader workers, ranks and runs."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Sequence

import numpy as np

from mmda.cache_dir import cache_dir
from mmda.datasets.resize import Resize
from mmda.errors import InputError
from mmda.formats import load_image
from mmda.formats.records import ImageRecord

GIB = 1 << 30
KEEP_FREE = 5 * GIB  # checkpoints need the disk more than the cache does


class ImageCache:
    """Reads `records` at their resized size, keeping as many as fit in `max_gb`.

    An entry's name covers the file's path, size and change times, so a changed file is read again.
    """

    def __init__(self, records: Sequence[ImageRecord], resize: Resize, max_gb: float) -> None:
        self.resize = resize
        self.folder = os.path.join(cache_dir(), "images")
        self.admitted: set[str] = set()
        with contextlib.suppress(OSError):  # without a cache, reading is only slower
            if max_gb > 0:
                self._admit(records, int(max_gb * GIB))

    def read(self, record: ImageRecord) -> np.ndarray:
        if record.path not in self.admitted:
            return self._decode(record)
        width, height = self.resize.size(record.width, record.height)
        with contextlib.suppress(OSError, ValueError):  # absent or cut short
            return np.fromfile(self._entry(record), np.uint8).reshape(height, width, 3)
        entry = None
        with contextlib.suppress(OSError):
            entry = self._entry(record)  # named before decoding, in case the file changes meanwhile
        image = self._decode(record)
        if entry:
            self._write(entry, image)
        return image

    def _decode(self, record: ImageRecord) -> np.ndarray:
        image = load_image(record.path)
        if image.shape[:2] != (record.height, record.width):
            raise InputError(
                f"{record.path} is {image.shape[1]}x{image.shape[0]}, "
                f"but was {record.width}x{record.height} when its set was read."
            )
        return self.resize(image)

    def _entry(self, record: ImageRecord) -> str:
        stat = os.stat(record.path)
        size = self.resize.size(record.width, record.height)
        key = (os.path.abspath(record.path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, size)
        return os.path.join(self.folder, hashlib.sha256(ascii(key).encode()).hexdigest()[:32])

    def _write(self, entry: str, image: np.ndarray) -> None:
        partial = f"{entry}.{os.urandom(4).hex()}"
        try:
            image.tofile(partial)
            os.replace(partial, entry)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(partial)

    def _admit(self, records: Sequence[ImageRecord], limit: int) -> None:
        """Choose the images to keep, and delete the oldest other entries to make room for them."""
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        stored = {}
        for item in os.scandir(self.folder):
            with contextlib.suppress(FileNotFoundError):  # another rank is clearing too
                stored[item.path] = item.stat()
        used = sum(stat.st_size for stat in stored.values())
        room = min(limit, used + shutil.disk_usage(self.folder).free - KEEP_FREE)
        for record in records:
            width, height = self.resize.size(record.width, record.height)
            if record.path not in self.admitted and width * height * 3 <= room:
                room -= width * height * 3
                self.admitted.add(record.path)
                stored.pop(self._entry(record), None)
        for path, stat in sorted(stored.items(), key=lambda item: -item[1].st_mtime):
            room -= stat.st_size
            if room < 0:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)
