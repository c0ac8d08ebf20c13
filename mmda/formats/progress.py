"""A progress bar that appears only when the work turns out to be long."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    interval = 0.2 if sys.stderr.isatty() else 10  # a log file keeps every update
    return tqdm(items, desc=what, total=total, unit=" files", delay=2, mininterval=interval, leave=False)
