"""YOLO text labels: a class id, then a box or a polygon in fractions of the image."""

import math
import os
from contextlib import suppress
from functools import partial

from mmda.formats.draft import Draft, Entry
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.shapes import around
from mmda.formats.readers.text_rows import add_rows, read_rows
from mmda.formats.readers.yolo_columns import Columns, find_columns, has_visibility
from mmda.formats.readers.yolo_config import Config

_SAMPLE = 50  # files that tell what the columns after the box are


def read(config: Config | None, draft: Draft, entries: list[Entry], problems: Problems) -> Draft:
    draft.classes, draft.normalised = list(config.names.values()) if config else None, True
    files = [entry.file for entry in entries if entry.labelled and draft.with_boxes]
    if files and (config is None or not config.named):
        reason = "no data.yaml or classes.txt names the classes, so each is named by its id"
        problems.warn(os.path.dirname(files[0]), reason)
    rows = []
    for file in files[:: max(1, len(files) // _SAMPLE)]:
        with suppress(FileError, ValueError):  # reading it says why
            rows += [[float(field) for field in fields[1:]] for _, fields in read_rows(file)[:_SAMPLE]]
    if (columns := find_columns(rows, config.keypoints if config else None)) is None:
        reason = (
            "its lines could be polygons, or boxes with keypoints. Say which in data.yaml: "
            "`kpt_shape: [17, 2]` for 17 keypoints of x and y, or `kpt_shape: []` for polygons"
        )
        raise FileError(os.path.dirname(files[0]), reason)
    expected = "not a YOLO line (class id, x, y, width, height)"
    return add_rows(draft, entries, partial(_add_row, config, columns), expected, problems)


def _add_row(config: Config | None, columns: Columns, draft: Draft, owner: int, line: int, fields: list[str]) -> None:
    number, *values = map(float, fields)
    name = config.names.get(int(number)) if config else f"{number:g}"
    if name is None or number < 0 or not number.is_integer():
        where = f"one of the {len(config.names)} in {config.file}" if config else "a whole number"
        raise ValueError(f"class id {fields[0]} is not {where}")
    count, score = len(values), math.nan
    if count > 4 and (index := columns.score_in(count)) is not None:
        score = values[index]
    if count in (4, 5) or (count > 5 and (columns.box_first or (2 in values and has_visibility(values)))):
        x, y, width, height = values = values[:4]
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    elif count >= 6 and (count % 2 == 0 or columns.scored_polygons):  # a polygon or an oriented box
        corners = around(values := values[: count // 2 * 2])
    else:
        raise ValueError(f"it has {count + 1} fields")
    if max(values) > 2:
        raise ValueError(f"{max(values):g} looks like pixels, not a fraction of the image")
    draft.add_box(owner, name, corners, line, False, score)
