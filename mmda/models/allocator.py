"""glibc hands large blocks back to the kernel, and each step then faults the same pages in again."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_KEEPING = {_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: -1}
# glibc cannot be asked for its settings. These are the ones that it reaches by itself once large blocks are in use.
_USUAL = {_M_MMAP_MAX: 65536, _M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 64 << 20}
_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """For a whole job. A program that only holds a model keeps its own settings."""
    _set(_KEEPING)
    try:
        yield
    finally:
        _set(_USUAL)
        _trim()


def release_memory() -> None:
    """Give back what a finished phase held. A runner refers to itself, so only a collection frees it."""
    gc.collect()
    _trim()


class ShapeWatch:
    """oneDNN's kernels for each shape of input lie scattered in the heap, and keep its freed blocks from joining."""

    CHANGES = 3  # of shape, between two trims. With DETR, each can leave 170 MB unusable

    def __init__(self) -> None:
        self.shape: tuple[int, ...] = ()
        self.changes = 0

    def note(self, shape: tuple[int, ...]) -> None:
        if shape != self.shape:
            self.shape, self.changes = shape, self.changes + 1
            if self.changes % self.CHANGES == 0:
                _trim()


def _set(settings: dict[int, int]) -> None:
    if _LIBC is not None:
        for setting in settings.items():
            _LIBC.mallopt(*setting)


def _trim() -> None:
    if _LIBC is not None:
        _LIBC.malloc_trim(0)
