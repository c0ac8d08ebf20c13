"""KITTI object labels: a class, three numbers, the box in pixels, then 3D fields."""

from mmda.formats.draft import Draft, Entry, Splits
from mmda.formats.problems import Problems
from mmda.formats.readers.label_files import label_splits, read_each
from mmda.formats.readers.text_labels import is_number, read_rows, text_label_files
from mmda.formats.source import Source

_NUMBERS = (7, 14, 15)  # after the class: without the 3D fields, with them, and with a score too


def find_splits(source: Source) -> Splits:
    return label_splits(source, text_label_files(source, "kitti"), _read)


def _read(entries: list[Entry], problems: Problems) -> Draft:
    return read_each(Draft(), entries, _read_file, problems)


def _read_file(draft: Draft, owner: int, problems: Problems) -> None:
    file = draft.entries[owner].file
    for line, fields in read_rows(file):
        words = 1
        while words < len(fields) and not is_number(fields[words]):  # a class may be "traffic light"
            words += 1
        name, numbers = " ".join(fields[:words]), fields[words:]
        try:
            if len(numbers) not in _NUMBERS:
                raise ValueError(f"got {len(numbers)} after '{name[:40]}'")
            corners = list(map(float, numbers[3:7]))
        except ValueError as error:
            problems.error(file, f"a KITTI line is a class and 14 numbers; {error}", line)
        else:
            draft.add_box(owner, None if name.lower() == "dontcare" else name, corners, line)
