"""Progress and time left, on the first rank's standard error."""

from collections.abc import Iterable
from typing import Any

from mmengine.dist import is_main_process
from tqdm import tqdm

from mmda.formats.progress import progress


def progress_bar(items: Iterable | None, title: str, unit: str = "image", **bar: Any) -> tqdm:
    settings = {"delay": 1, "miniters": 1, "leave": True, **bar}
    return progress(items, title, unit=unit, disable=not is_main_process(), **settings)
