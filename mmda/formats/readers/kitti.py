"""KITTI object labels: a class, three numbers, the box in pixels, then 3D fields."""

import math

from mmda.formats.draft import Draft, Entry
from mmda.formats.problems import Problems
from mmda.formats.readers.text_rows import add_rows, is_number

_NUMBERS = (7, 8, 14, 15)  # after the class: without the 3D fields and with them, each with a score too


def read(draft: Draft, entries: list[Entry], problems: Problems) -> Draft:
    return add_rows(draft, entries, _add_row, "a KITTI line is a class and 14 numbers", problems)


def _add_row(draft: Draft, owner: int, line: int, fields: list[str]) -> None:
    words = 1
    while words < len(fields) and not is_number(fields[words]):  # a class may be "traffic light"
        words += 1
    name, numbers = " ".join(fields[:words]), fields[words:]
    if len(numbers) not in _NUMBERS:
        raise ValueError(f"got {len(numbers)} after '{name[:40]}'")
    corners = list(map(float, numbers[3:7]))
    score = float(numbers[-1]) if len(numbers) % 7 else math.nan
    draft.add_box(owner, None if name.lower() == "dontcare" else name, corners, line, False, score)
