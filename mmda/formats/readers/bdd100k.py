"""BDD100K: a JSON list of frames, or the first release's one JSON file an image."""

import math
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from mmda.formats.draft import Draft, Entry
from mmda.formats.json_file import JsonFile
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.progress import progress
from mmda.formats.source import Source, Where

_IGNORED = ("other person", "other vehicle", "trailer")


class _Box(Struct, gc=False):
    x1: float
    y1: float
    x2: float
    y2: float


class _Flags(Struct, gc=False):
    crowd: bool | None = False
    ignored: bool | None = False


class _Label(Struct, gc=False):
    category: str = ""
    box2d: _Box | None = None  # lanes and drivable areas have none
    attributes: _Flags | None = None
    score: float | None = None


class _Size(Struct, gc=False):
    width: int
    height: int


class _Moment(Struct, gc=False):
    objects: list[_Label] | None = None


class _Image(Struct, gc=False):
    name: str
    attributes: dict[str, Any] | None = None
    size: _Size | None = None


class _Frame(_Image, gc=False):
    labels: list[_Label] | None = None
    frames: list[_Moment] | None = None  # where the first release keeps the labels


class _Frames:
    """Adds the frames that have the wanted attributes to a draft."""

    def __init__(self, where: Where | None, draft: Draft) -> None:
        self.draft, self.kind = draft, _Frame if draft.with_boxes else _Image
        self.wanted = {key: _texts(value) for key, value in (where or {}).items()}
        self.seen: dict[str, set[str]] = defaultdict(set)

    def add(self, frame: _Image, entry: Entry) -> None:
        attributes = {key: str(value).lower() for key, value in (frame.attributes or {}).items()}
        for key, value in attributes.items():
            self.seen[key].add(value)
        if any(attributes.get(key) not in values for key, values in self.wanted.items()):
            return
        entry.size = (frame.size.width, frame.size.height) if frame.size else None
        owner = self.draft.add_image(entry)
        if not isinstance(frame, _Frame):
            return
        for label in frame.labels or (frame.frames[0].objects if frame.frames else None) or ():
            if box := label.box2d:
                flags, name = label.attributes, label.category.strip()
                crowd = bool(flags and (flags.crowd or flags.ignored))
                known = name if name and name not in _IGNORED else None
                score = math.nan if label.score is None else label.score
                self.draft.add_box(owner, known, (box.x1, box.y1, box.x2, box.y2), entry.spot or 0, crowd, score)

    def finish(self, path: Path | str) -> Draft:
        for key, values in self.wanted.items():
            if key not in self.seen:
                raise FileError(path, f"no frame has '{key}'; the attributes are: {listed(self.seen)}")
            if unknown := sorted(values - self.seen[key]):
                has = listed(sorted(self.seen[key]))
                raise FileError(path, f"no frame has {key}={unknown[0]}; the values are: {has}")
        return self.draft


def read_lists(
    where: Where | None, draft: Draft, parts: list[tuple[str, Collection[str] | None]], problems: Problems
) -> Draft:
    opened = lru_cache(maxsize=1)(JsonFile)

    def key(path: str) -> str:
        return "frames" if "frames" in opened(path).sections else ""  # Scalabel wraps the list

    draft.image_line = draft.box_line = lambda path, index: opened(path).line(key(path), index)
    frames = _Frames(where, draft)
    for path, _ in parts:
        for index, frame in opened(path).items(key(path), frames.kind, problems):
            frames.add(frame, Entry(frame.name, path, path, spot=index))
    return frames.finish(parts[0][0])


def read_frames(source: Source, draft: Draft, entries: list[Entry], problems: Problems) -> Draft:
    draft.box_line = lambda file, spot: None
    frames = _Frames(source.where, draft)
    for entry in progress(entries, "Reading labels"):
        with problems.caught():
            frame = JsonFile(entry.file).whole(frames.kind)
            entry.stated = frame.name
            frames.add(frame, entry)
    for path in {entry.path for entry in entries} - {entry.path for entry in draft.entries}:
        source.used.discard(path)
    return frames.finish(source.path)


def _texts(value: str | list[str]) -> set[str]:
    return {str(item).lower() for item in (value if isinstance(value, list | tuple) else [value])}
