"""Text files with a box a line, as YOLO, KITTI and VisDrone have them."""

import re
from collections.abc import Callable

from mmda.formats import limits
from mmda.formats.draft import Draft, Entry
from mmda.formats.files import read_lines
from mmda.formats.problems import Problems

Row = Callable[[Draft, int, int, list[str]], None]  # takes an image's index, a line number and the line's fields


def add_rows(draft: Draft, entries: list[Entry], add_row: Row, expected: str, problems: Problems) -> Draft:
    """`expected` says what a line should be, for when `add_row` raises a ValueError."""

    def read(draft: Draft, owner: int, problems: Problems) -> None:
        file = draft.entries[owner].file
        for line, fields in read_rows(file) if draft.with_boxes else ():
            try:
                add_row(draft, owner, line, fields)
            except (ValueError, OverflowError) as error:
                problems.error(file, f"{expected}: {error}", line)

    draft.add_files(entries, read, problems)
    return draft


def read_rows(path: str) -> list[tuple[int, list[str]]]:
    """The numbered lines, as fields."""
    return [(number, fields) for number, line in read_lines(path, limits.LABEL_BYTES) if (fields := fields_of(line))]


def fields_of(line: str) -> list[str]:
    if "," not in line and ";" not in line:
        return line.split()
    fields = [field for field in re.split(r",?[\s;]+", line.rstrip(",")) if field]
    # A comma separates fields only where nothing else does. Elsewhere it is a decimal mark.
    if len(fields) < 5:
        return re.split(r"[,;\s]+", line.strip(",; ")) if fields else []
    return [field.replace(",", ".") for field in fields]


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
