"""Text files with a box a line, as YOLO and KITTI have them."""

import os
import re
from contextlib import suppress
from itertools import islice

from mmda.formats import limits
from mmda.formats.files import read_lines
from mmda.formats.problems import FileError
from mmda.formats.readers.label_files import SAMPLE
from mmda.formats.source import Source

_OTHER_TEXT = re.compile(
    r"(.*/)?(readme.*|licen[cs]e.*|_?(predefined_)?classes|labels?(_?map|_colors)?|images|notes"
    r"|train|trainval|val|valid|validation|test|default)\.txt",
    re.IGNORECASE,
)


def read_rows(path: str) -> list[tuple[int, list[str]]]:
    """The numbered lines, as fields."""
    return [(number, _fields(line)) for number, line in read_lines(path, limits.LABEL_BYTES)]


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def is_label_file(path: str) -> bool:
    """False for a README, a class list or a split's list. `test.txt` may well label `test.jpg`."""
    return not _OTHER_TEXT.fullmatch(path.replace(os.sep, "/")) or _format_of(path) not in ("", "empty")


def text_label_files(source: Source, format: str) -> list[str]:
    """The files of the folders that hold this format. A folder is judged by a sample."""
    root = os.path.join(source.root, "")
    chosen, empty, unknown = [], [], []
    for folder, files in source.folders(".txt").items():
        if "imagesets" in folder.lower():
            continue
        files = [file for file in files if is_label_file(root + file)]
        kinds = (_format_of(root + file) for file in files)
        votes = list(islice((kind for kind in kinds if kind != "empty"), SAMPLE))
        if not votes:
            empty += files
        elif not any(votes):
            unknown += files
        elif max(filter(None, votes), key=votes.count) == format:
            chosen += files
    if not chosen and source.format == format:
        return sorted(unknown + empty)  # reading them says what is wrong
    return sorted(chosen + empty) if chosen else []


def _fields(line: str) -> list[str]:
    if "," not in line and ";" not in line:
        return line.split()
    fields = [field for field in re.split(r",?[\s;]+", line.rstrip(",")) if field]
    # A comma separates fields only where nothing else does. Elsewhere it is a decimal mark.
    return re.split(r"[,\s]+", line.strip(",")) if len(fields) < 5 else [f.replace(",", ".") for f in fields]


def _format_of(path: str) -> str:
    """One of "yolo", "kitti", "empty" and "", by the first few rows."""
    with suppress(FileError):
        rows = [fields for _, fields in read_rows(path)[:5] if fields]
        for first, *rest in rows:
            if len(rest) >= 3 and all(map(is_number, rest[-3:])) and not first.endswith(":"):  # not calibration
                if len(rest) >= 7 and not is_number(first):
                    return "kitti"
                if first.removesuffix(".0").isdecimal() or (len(rest) == 4 and "." not in first):
                    return "yolo"
        return "" if rows else "empty"
    return ""
