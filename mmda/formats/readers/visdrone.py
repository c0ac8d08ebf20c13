"""VisDrone's detection labels: the box in pixels, a score, a class id, then truncation and occlusion."""

import math

from mmda.formats.draft import Draft, Entry
from mmda.formats.problems import Problems
from mmda.formats.readers.text_rows import add_rows

# 0 is "ignored region" and 11 "others". Neither is scored.
_CLASSES = (
    None,
    "pedestrian",
    "people",
    "bicycle",
    "car",
    "van",
    "truck",
    "tricycle",
    "awning-tricycle",
    "bus",
    "motor",
    None,
)


def read(draft: Draft, entries: list[Entry], problems: Problems) -> Draft:
    expected = "not a VisDrone line (x, y, width, height, score, class id, truncation, occlusion)"
    return add_rows(draft, entries, _add_row, expected, problems)


def _add_row(draft: Draft, owner: int, line: int, fields: list[str]) -> None:
    if len(fields) != 8:
        raise ValueError(f"it has {len(fields)} fields")
    x, y, width, height, score, number, truncation, _ = map(float, fields)
    if number not in range(len(_CLASSES)):
        raise ValueError(f"class id {fields[5]} is not from 0 to {len(_CLASSES) - 1}")
    predicted = truncation < 0 or not score.is_integer()  # in labels, the score is 1, or 0 for a box to ignore
    box = x, y, x + width, y + height
    draft.add_box(owner, _CLASSES[int(number)], box, line, not (predicted or score), score if predicted else math.nan)
