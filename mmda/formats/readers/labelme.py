"""LabelMe JSON, one file an image. AnyLabeling and X-AnyLabeling write it too."""

import math
import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

from mmda.formats.draft import Draft, Entry
from mmda.formats.json_file import JsonFile
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.shapes import Parts, around, is_set, score_of, size_of

_BOXLESS = ("point", "points", "line", "linestrip")
_SCORE = re.compile(r'"score":\s*([-+.\deE]+)')  # LabelMe's own models put it into the description


class _Shape(Struct, gc=False):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None  # the first versions had polygons only
    group_id: int | str | None = None
    description: Any = None
    difficult: Any = None
    score: Any = None
    confidence: Any = None


def read(draft: Draft, entries: list[Entry], problems: Problems) -> Draft:
    opened = lru_cache(maxsize=1)(JsonFile)
    draft.box_line = lambda file, index: opened(file).line("shapes", index)
    draft.add_files(entries, _read_file, problems)
    return draft


def _read_file(draft: Draft, owner: int, problems: Problems) -> None:
    entry = draft.entries[owner]
    file = JsonFile(entry.file)
    if "shapes" not in file.sections:
        raise FileError(entry.file, "is not a LabelMe file, which is an object with 'shapes'")
    entry.stated = str(file.value("imagePath") or "")
    entry.size = size_of(file.value("imageWidth"), file.value("imageHeight"))
    parts = Parts(draft)
    for index, shape in file.items("shapes", _Shape, problems) if draft.with_boxes else ():
        try:
            _add_shape(draft, owner, index, shape, parts)
        except ValueError as error:
            problems.error(entry.file, f"shapes[{index}]: {error}", file.line("shapes", index))


def _add_shape(draft: Draft, owner: int, index: int, shape: _Shape, parts: Parts) -> None:
    label, kind = str(shape.label).strip(), shape.shape_type or "polygon"
    if kind in _BOXLESS or label == "_background_" or len(shape.points) < 2:
        draft.boxless.append((owner, index))
        return
    if not label:
        raise ValueError("it has no label")
    corners = around([value for point in shape.points for value in point])
    if kind == "circle":  # the centre, and a point on it
        (x, y), radius = shape.points[0], math.dist(*shape.points[:2])
        corners = x - radius, y - radius, x + radius, y + radius
    name = None if label == "__ignore__" else label
    described = _SCORE.search(shape.description) if isinstance(shape.description, str) else None
    score = score_of(shape.score, shape.confidence, described and described[1])
    if not parts.joins(name, shape.group_id if kind in ("polygon", "mask") else None, corners):
        draft.add_box(owner, name, corners, index, is_set(shape.difficult), score)
