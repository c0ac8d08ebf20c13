"""CVAT for images 1.1: one XML file for a task or a project. It is streamed, as it can be large."""

import html
import os
import re
from collections.abc import Collection
from xml.parsers import expat

from mmda.formats import limits
from mmda.formats.draft import Draft, Entry
from mmda.formats.files import read_bytes
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.shapes import Corners, Parts, around, is_set, number, score_of, size_of, turned
from mmda.formats.readers.xml_file import xml_bytes

_BOXLESS = ("points", "polyline", "skeleton", "tag")


def subsets(file: str) -> list[str]:
    """A project's export has its splits in one file."""
    found = re.findall(rb"""<image\s[^>]*?\bsubset\s*=\s*["']([^"']*)""", read_bytes(file, limits.LIST_BYTES))
    return [html.unescape(name.decode(errors="replace")) for name in dict.fromkeys(found)]


def read(draft: Draft, parts: list[tuple[str, Collection[str] | None]], problems: Problems) -> Draft:
    declared: list[str] = []
    for file, wanted in parts:
        with xml_bytes(file, limits.LIST_BYTES) as data:
            _Reader(draft, file, wanted, declared, problems).parser.Parse(data, True)
    if declared:
        draft.classes = [*declared, *sorted({name for name in draft.names if name})]
    return draft


class _Reader:
    def __init__(
        self, draft: Draft, file: str, wanted: Collection[str] | None, declared: list[str], problems: Problems
    ) -> None:
        self.draft, self.file, self.wanted, self.declared, self.problems = draft, file, wanted, declared, problems
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.text: list[str] = []
        self.parser.CharacterDataHandler = self.text.append
        self.open: list[tuple[str, dict[str, str], int]] = []  # each element's tag, values and line
        self.owner: int | None = None  # None outside a wanted image
        self.parts = Parts(draft)

    def _start(self, tag: str, values: dict[str, str]) -> None:
        line = self.parser.CurrentLineNumber
        if not self.open and tag != "annotations":
            raise FileError(self.file, f"is not CVAT XML: it starts with <{tag}>, not <annotations>", line)
        if len(self.open) == 1 and tag == "track":
            raise FileError(self.file, "is CVAT for video; export it as CVAT for images 1.1", line)
        if len(self.open) == 1 and tag == "image":
            subset = values.get("subset", "")
            if not values.get("name"):
                self.problems.error(self.file, "an <image> needs a name", line)
            elif self.wanted is None or subset in self.wanted:
                # A project's images are in images/<subset>.
                anchor = os.path.join(os.path.dirname(self.file), f"{subset}.xml") if subset else self.file
                size = size_of(values.get("width"), values.get("height"))
                self.owner = self.draft.add_image(Entry(values["name"], self.file, anchor, size, line))
                self.parts = Parts(self.draft)
        self.open.append((tag, values, line))
        self.text.clear()

    def _end(self, _: str) -> None:
        tag, values, line = self.open.pop()
        depth, parent = len(self.open), self.open[-1] if self.open else ("", {}, 0)
        if depth == 1:
            self.owner = None
        elif depth == 2 and self.owner is not None and self.draft.with_boxes:
            try:
                self._add(self.owner, tag, values, line)
            except ValueError as error:
                self.problems.error(self.file, f"<{tag}>: {error}", line)
        elif tag == "attribute" and "name" in values:
            parent[1][f"@{values['name'].lower()}"] = "".join(self.text).strip()
        elif parent[0] == "label":
            parent[1][tag] = "".join(self.text).strip()
        elif tag == "label" and values.get("name") and values.get("type") not in _BOXLESS and "parent" not in values:
            self.declared.append(values["name"])

    def _add(self, owner: int, tag: str, values: dict[str, str], line: int) -> None:
        if is_set(values.get("outside")):
            return
        if tag in _BOXLESS:
            self.draft.boxless.append((owner, line))
            return
        if not (name := values.get("label", "").strip()):
            raise ValueError("it has no label")
        corners = _corners(tag, values)
        score = score_of(values.get("score"), values.get("@score"), values.get("@confidence"))
        group = values.get("group_id") if tag in ("polygon", "mask") else None
        if not self.parts.joins(name, None if group == "0" else group, corners):
            crowd = any(is_set(values.get(f"@{flag}")) for flag in ("is_crowd", "iscrowd", "difficult"))
            self.draft.add_box(owner, name, corners, line, crowd, score)


def _corners(tag: str, values: dict[str, str]) -> Corners:
    def numbers(*keys: str) -> list[float]:
        return [number(values.get(key), key) for key in keys]

    rotation = number(values.get("rotation") or 0, "rotation")
    if tag == "box":
        return turned(numbers("xtl", "ytl", "xbr", "ybr"), rotation)
    if tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return turned((x - across, y - down, x + across, y + down), rotation, ellipse=True)
    if tag == "mask":
        x, y, width, height = numbers("left", "top", "width", "height")
        return x, y, x + width, y + height
    if tag == "polygon":
        return around([number(text, "a point") for text in re.split("[,;]", values.get("points", ""))])
    if tag == "cuboid":
        return around(
            numbers(*(f"{axis}{at}{face}" for face in "12" for at in ("tl", "bl", "tr", "br") for axis in "xy"))
        )
    raise ValueError("it is not one of CVAT's shapes")
