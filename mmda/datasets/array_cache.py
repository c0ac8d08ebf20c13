"""Arrays that are costly to work out from an image, on disk, shared by loader workers, ranks and runs."""

import contextlib
import hashlib
import math
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mmda.cache_dir import cache_dir
from mmda.formats.images import file_of

GIB = 1 << 30
KEEP_FREE = 5 * GIB  # checkpoints need the disk more than the cache does
_OWN_NAME = re.compile(r"[0-9a-f]{32}\.array(\.[0-9a-f]{8})?")  # nothing else in the folder is ever deleted


class _FromFile(Protocol):
    @property
    def path(self) -> str: ...


class ArrayCache[Item: _FromFile](ABC):
    """Keeps the arrays of as many of `records` as fit in `max_gb`, and computes the others each time.

    An entry's name covers its file's path, size and change times, so a changed file is read again.
    """

    def __init__(self, records: Sequence[Item], max_gb: float, *, kind: str, dtype: type) -> None:
        self.folder = os.path.join(cache_dir(), kind)
        self.dtype: np.dtype = np.dtype(dtype)
        self.admitted: set[tuple] = set()
        with contextlib.suppress(OSError):  # without a cache, reading is only slower
            if max_gb > 0:
                self._admit(records, int(max_gb * GIB))

    @abstractmethod
    def recipe(self, record: Item) -> str:
        """Whatever the array depends on, besides its file and its shape."""

    @abstractmethod
    def shape(self, record: Item) -> tuple[int, ...]: ...

    @abstractmethod
    def compute(self, record: Item) -> np.ndarray: ...

    def read(self, record: Item) -> np.ndarray:
        entry = None
        if self._key(record) in self.admitted:
            with contextlib.suppress(OSError, ValueError):  # absent or cut short
                entry = self._entry(record)
                return np.fromfile(entry, self.dtype).reshape(self.shape(record))
        array = self.compute(record)
        if entry:
            self._write(entry, array)
        return array

    def _key(self, record: Item) -> tuple:
        return record.path, self.shape(record), self.recipe(record)

    def _entry(self, record: Item) -> str:
        stat = os.stat(file_of(record.path))
        file = (os.path.abspath(record.path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        key = ascii((file, self.shape(record), self.recipe(record)))
        return os.path.join(self.folder, hashlib.sha256(key.encode()).hexdigest()[:32] + ".array")

    def _write(self, entry: str, array: np.ndarray) -> None:
        partial = f"{entry}.{os.urandom(4).hex()}"
        try:
            array.tofile(partial)
            os.replace(partial, entry)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(partial)

    def _admit(self, records: Sequence[Item], limit: int) -> None:
        """Choose the images to keep, and delete the oldest other entries to make room for them."""
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        stored = {}
        for item in filter(lambda item: _OWN_NAME.fullmatch(item.name), os.scandir(self.folder)):
            with contextlib.suppress(FileNotFoundError):  # another rank is clearing too
                stored[item.path] = item.stat()
        used = sum(stat.st_size for stat in stored.values())
        room = min(limit, used + shutil.disk_usage(self.folder).free - KEEP_FREE)
        for record in records:
            size = math.prod(self.shape(record)) * self.dtype.itemsize
            if self._key(record) not in self.admitted and size <= room:
                room -= size
                self.admitted.add(self._key(record))
                stored.pop(self._entry(record), None)
        for path, stat in sorted(stored.items(), key=lambda item: -item[1].st_mtime):
            room -= stat.st_size
            if room < 0:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)
