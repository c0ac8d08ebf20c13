"""Pascal VOC XML."""

from functools import lru_cache
from xml.etree import ElementTree

from mmda.formats import limits
from mmda.formats.draft import Draft, Entry
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.shapes import is_set, number, score_of, size_of, turned
from mmda.formats.readers.xml_file import element_lines, xml_bytes

_CORNERS = {tag: f"<{tag}>" for tag in ("xmin", "ymin", "xmax", "ymax")}


def read(draft: Draft, entries: list[Entry], problems: Problems) -> Draft:
    lines = lru_cache(maxsize=1)(element_lines)
    draft.box_line = lambda file, index: lines(file, "object", limits.LABEL_BYTES)[index]
    draft.add_files(entries, _read_file, problems)
    return draft


def _read_file(draft: Draft, owner: int, problems: Problems) -> None:
    entry = draft.entries[owner]
    with xml_bytes(entry.file, limits.LABEL_BYTES) as data:
        root = ElementTree.fromstring(data)
    if root.tag != "annotation":
        raise FileError(entry.file, f"is not Pascal VOC: it starts with <{root.tag}>, not <annotation>")
    entry.stated = (root.findtext("filename") or "").strip()
    if (size := root.find("size")) is not None:
        entry.size = size_of(size.findtext("width"), size.findtext("height"))
    for index, item in enumerate(root.iter("object") if draft.with_boxes else ()):
        try:
            _add_object(draft, owner, index, item)
        except ValueError as error:
            problems.error(entry.file, str(error), draft.box_line(entry.file, index))


def _add_object(draft: Draft, owner: int, index: int, item: ElementTree.Element) -> None:
    values = {child.tag: child.text for child in item}
    name, box = (values.get("name") or "").strip(), item.find("bndbox")
    if not name or box is None:
        raise ValueError("an <object> needs a <name> and a <bndbox>")
    corners = [number(box.findtext(tag), what) for tag, what in _CORNERS.items()]
    if "attributes" in values:  # CVAT's
        values |= {pair.findtext("name") or "": pair.findtext("value") for pair in item.iter("attribute")}
        corners = list(turned(corners, number(values.get("rotation") or 0, "a rotation")))
    score = score_of(values.get("score"), values.get("confidence"))
    draft.add_box(owner, name, corners, index, is_set(values.get("difficult")), score)
