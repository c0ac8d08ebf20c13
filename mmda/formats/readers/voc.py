"""Pascal VOC XML."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from mmda.formats import limits
from mmda.formats.draft import Draft, Entry, Splits
from mmda.formats.files import peek, read_bytes
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.label_files import SAMPLE, label_splits, read_each
from mmda.formats.source import Source

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find_splits(source: Source) -> Splits:
    chosen = []
    for files in source.folders(".xml").values():
        if source.format == "voc" or any(_is_voc(source.root / file) for file in files[:SAMPLE]):
            chosen += files
    return label_splits(source, chosen, _read)


def _is_voc(path: Path) -> bool:
    return bool(re.search(rb"<annotation[\s>/]", peek(path)))


def _read(entries: list[Entry], problems: Problems) -> Draft:
    object_lines = lru_cache(maxsize=1)(_object_lines)
    draft = Draft(box_line=lambda file, index: object_lines(file)[index])
    return read_each(draft, entries, _read_file, problems)


def _read_file(draft: Draft, owner: int, problems: Problems) -> None:
    entry = draft.entries[owner]
    root = _parse(entry.file)
    # The XML's own name comes first: <filename> goes stale when files are renamed.
    if filename := (root.findtext("filename") or "").strip():
        entry.other_names = (*entry.other_names, filename)
    if (size := root.find("size")) is not None:
        with suppress(ValueError, OverflowError):  # the image has the size too; LabelImg can write 0
            width, height = round(_number(size, "width")), round(_number(size, "height"))
            entry.size = (width, height) if width > 0 and height > 0 else None
    for index, item in enumerate(root.iter("object")):
        name, box = (item.findtext("name") or "").strip(), item.find("bndbox")
        try:
            if not name or box is None:
                raise ValueError("an <object> needs a <name> and a <bndbox>")
            corners = [_number(box, corner) for corner in _CORNERS]
        except ValueError as error:
            problems.error(entry.file, str(error), draft.box_line(entry.file, index))
        else:
            difficult = (item.findtext("difficult") or "").strip().lower() in ("1", "true")
            draft.add_box(owner, name, corners, index, difficult)


def _parse(file: str) -> ElementTree.Element:
    data = read_bytes(file, limits.LABEL_BYTES)
    if b"<!ENTITY" in data.replace(b"\0", b""):  # also in UTF-16
        raise FileError(file, "defines XML entities, which are not read")
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise FileError(file, f"is not valid XML: {error}", getattr(error, "position", [None])[0]) from None
    if root.tag != "annotation":
        raise FileError(file, f"is not Pascal VOC: it starts with <{root.tag}>, not <annotation>")
    return root


def _number(parent: ElementTree.Element, tag: str) -> float:
    text = parent.findtext(tag) or ""
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"<{tag}> must be a number, such as 12.5; got '{text[:40]}'") from None


def _object_lines(file: str) -> list[int]:
    lines: list[int] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, _: lines.append(parser.CurrentLineNumber) if tag == "object" else None
    parser.Parse(read_bytes(file, limits.LABEL_BYTES), True)
    return lines
