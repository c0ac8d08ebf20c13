"""Progress and time left, on the first rank's standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from mmengine.dist import is_main_process
from tqdm import tqdm


def progress_bar(items: Iterable | None, title: str, unit: str = "image", **bar: Any) -> tqdm:
    interval = 0.5 if sys.stderr.isatty() else 15  # a log file keeps every update
    settings = {"delay": 1, "mininterval": interval, "miniters": 1, **bar}
    return tqdm(items, title, unit=unit, disable=not is_main_process(), **settings)
