"""CSV tables with one box a row."""

import csv
import os
import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from mmda.formats import limits
from mmda.formats.draft import Draft, Entry
from mmda.formats.files import read_text
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.readers.csv_columns import Columns, find_columns, rows_of
from mmda.formats.readers.csv_text import unguarded
from mmda.formats.readers.shapes import Corners, around, is_set, number, score_of, size_of

_BLANK = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "[]", "{}")
_ONLY_CLASS = "object"


def subsets(file: str) -> list[str]:
    """The values of a `split` column."""
    try:
        table = _Table(file)
        column = table.columns.roles.get("split")
        return [] if column is None else list(dict.fromkeys(row[column] for _, row in table.rows()))
    except FileError:  # reading it says why
        return []


def read(draft: Draft, parts: list[tuple[str, Collection[str] | None]], problems: Problems) -> Draft:
    for file, wanted in parts:
        first = len(draft.corners)
        _Table(file).add_to(draft, wanted, problems)
        if own := draft.corners[first:]:
            fractions = max(own) <= 1.5 and any(value % 1 for value in own)
            if first and fractions != draft.normalised:
                raise FileError(file, f"and {parts[0][0]} differ: one has pixels, and one fractions of the image")
            draft.normalised = fractions
    return draft


class _Table:
    def __init__(self, file: str) -> None:
        self.file, self.text = file, read_text(file, limits.LIST_BYTES)
        if (columns := find_columns(self.text)) is None:
            reason = "has no header that names an image and a box, such as filename,class,xmin,ymin,xmax,ymax"
            raise FileError(file, reason)
        self.columns: Columns = columns
        self.marks: set[str] = set()  # the decimal marks so far

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Without empty rows, comments, and the header that joining files repeats. Short rows are filled up."""
        columns, header, line = self.columns, None, 0
        width = 1 + max(*columns.box, *columns.size, *columns.roles.values())
        try:
            for count, (line, row) in enumerate(rows_of(self.text, columns.delimiter), 1):
                if count <= columns.header:
                    header = row
                elif any(row) and row != header and not (row[0].startswith("#") and not any(row[1:])):
                    if header and any(row[len(header) :]):
                        raise FileError(self.file, f"has {len(row)} cells in a row, and {len(header)} columns", line)
                    yield line, row + [""] * (width - len(row))
        except csv.Error as error:
            raise FileError(self.file, f"is not valid CSV: {error}", line + 1) from None

    def add_to(self, draft: Draft, wanted: Collection[str] | None, problems: Problems) -> None:
        columns, roles, first = self.columns, self.columns.roles, len(draft.names)
        if draft.with_boxes and "class" not in roles and columns.unknown:
            raise FileError(
                self.file, f"has no class column; if it is one of {listed(columns.unknown)}, name it 'class'"
            )
        owners: dict[tuple[str, str], int] = {}
        for line, row in self.rows():
            subset, name = row[roles["split"]] if wanted is not None else "", unguarded(row[roles["image"]])
            if wanted is not None and subset not in wanted:
                continue
            try:
                if not name:
                    raise ValueError("a row has no image name")
                corners = self._corners(row) if draft.with_boxes else None
                if (subset, name) not in owners:
                    anchor = os.path.join(os.path.dirname(self.file), f"{subset}.csv") if subset else self.file
                    owners[subset, name] = draft.add_image(
                        Entry(name, self.file, anchor, self._size(row, corners), line)
                    )
                if corners:
                    self._add_box(draft, owners[subset, name], line, row, corners)
            except ValueError as error:
                problems.error(self.file, str(error), line)
        self._refuse_ambiguous(draft.corners[4 * first :])

    def _add_box(self, draft: Draft, owner: int, line: int, row: list[str], corners: Corners) -> None:
        cells = {role: row[column] for role, column in self.columns.roles.items()}
        name = unguarded(cells.get("class", _ONLY_CLASS))
        if self.columns.form == "via" and name.startswith("{"):
            names = [value for value in _json(name).values() if isinstance(value, str) and value]
            if len(names) > 1:
                raise ValueError(f"a region has several attributes ({listed(names)}), and any could be its class")
            name = names[0] if names else _ONLY_CLASS
        if not name:
            raise ValueError("a box has no class")
        if cells.get("angle") and self._number(cells["angle"]):
            raise ValueError("a box is turned, in degrees or radians; give its corners as x1,y1 to x4,y4")
        score = score_of(None if cells.get("score", "").lower() in _BLANK else self._number(cells["score"]))
        draft.add_box(owner, name, corners, line, is_set(cells.get("crowd")), score)

    def _corners(self, row: list[str]) -> Corners | None:
        """None for a row that only says that its image holds no objects."""
        form, cells = self.columns.form, [row[column] for column in self.columns.box]
        if all(cell.lower() in _BLANK for cell in cells):
            return None
        if form == "via":
            return _via_corners(_json(cells[0]))
        if form == "list" and len(cells := re.split(r"[,;\s]+", cells[0].strip("[]() "))) != 4:
            raise ValueError(f"a box is 4 numbers; got {len(cells)}")
        values = list(map(self._number, cells))
        if form == "points":
            return around(values)
        x, y, width, height = values
        if form == "centre":
            return x - width / 2, y - height / 2, x + width / 2, y + height / 2
        return (x, y, width, height) if form == "corners" else (x, y, x + width, y + height)

    def _number(self, text: str) -> float:
        if "," in text or "." in text:
            self.marks.add("," if "," in text else ".")
            thousands = self.columns.delimiter != ";" and re.fullmatch(r"[1-9]\d?,\d{3}", text)
            if thousands or len(self.marks) > 1:
                raise ValueError(f"'{text}' may have a decimal mark or a thousands mark; write numbers as 1234.5")
        return number(text.replace(",", "."), "a box's value")

    def _size(self, row: list[str], corners: Corners | None) -> tuple[int, int] | None:
        size = size_of(*(row[column] for column in self.columns.size)) if self.columns.size else None
        if corners is None or size is None:  # without a box, nothing shows whose width and height they are
            return None
        own = abs(corners[2] - corners[0] - size[0]) <= 1.5 and abs(corners[3] - corners[1] - size[1]) <= 1.5
        return None if own else size

    def _refuse_ambiguous(self, corners: Any) -> None:
        if corners and self.columns.form == "xy" and max(corners) <= 2 and any(value % 1 for value in corners):
            reason = (
                "x and y in fractions could be a box's centre or its corner; name them x_center,y_center or xmin,ymin"
            )
            raise FileError(self.file, reason)
        # As x, y, width and height, so far. They could be corners if each "width" is past its x, and so for y.
        if (
            corners
            and self.columns.form == "list"
            and all(corners[i + 2] > 2 * corners[i] for i in range(len(corners)) if i % 4 < 2)
        ):
            reason = (
                "its boxes could be corners, or a corner and a size; give four columns, such as xmin,ymin,xmax,ymax"
            )
            raise FileError(self.file, reason)


def _json(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        raise ValueError(f"'{text[:40]}' is not a JSON object") from None


def _via_corners(shape: dict[str, Any]) -> Corners:
    """Of a region of the VGG Image Annotator."""
    if shape.get("name") == "rect":
        x, y, width, height = (number(shape.get(key), key) for key in ("x", "y", "width", "height"))
        return x, y, x + width, y + height
    xs, ys = shape.get("all_points_x"), shape.get("all_points_y")
    if shape.get("name") != "polygon" or not isinstance(xs, list) or not isinstance(ys, list):
        raise ValueError(f"a region is a {shape.get('name')}; only rectangles and polygons are read")
    return around([number(value, "a point") for point in zip(xs, ys, strict=True) for value in point])
