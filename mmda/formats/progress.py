"""A progress bar that appears only when the work turns out to be long."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable | None, what: str, total: int | None = None, **bar: Any) -> tqdm:
    """`bar` overrides tqdm's settings."""
    interval = 0.5 if sys.stderr.isatty() else 15  # a log file keeps every update
    settings = {"unit": " files", "delay": 2, "mininterval": interval, "leave": False, **bar}
    return tqdm(items, what, total, **settings)
