"""BDD100K: a JSON list of frames, or the first release's one JSON file an image."""

import os
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from mmda.formats.draft import Draft, Entry, Folders, Splits
from mmda.formats.files import peek
from mmda.formats.json_file import JsonFile
from mmda.formats.layouts import entry_for, near_set_file
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.progress import progress
from mmda.formats.readers.set_files import json_splits
from mmda.formats.source import Source, Where
from mmda.formats.splits import by_split_folder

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


class _Size(Struct, gc=False):
    width: int
    height: int


class _Moment(Struct, gc=False):
    objects: list[_Label] | None = None


class _Frame(Struct, gc=False):
    name: str
    attributes: dict[str, Any] | None = None
    labels: list[_Label] | None = None
    size: _Size | None = None
    frames: list[_Moment] | None = None  # where the first release keeps the labels


class _Frames:
    """Adds the frames that have the wanted attributes to a draft."""

    def __init__(self, where: Where | None, draft: Draft) -> None:
        self.draft = draft
        self.wanted = {key: _texts(value) for key, value in (where or {}).items()}
        self.seen: dict[str, set[str]] = defaultdict(set)

    def add(self, frame: _Frame, file: str, folders: Folders, spot: int | None) -> None:
        attributes = {key: str(value).lower() for key, value in (frame.attributes or {}).items()}
        for key, value in attributes.items():
            self.seen[key].add(value)
        if any(attributes.get(key) not in values for key, values in self.wanted.items()):
            return
        size = (frame.size.width, frame.size.height) if frame.size else None
        owner = self.draft.add_image(Entry(frame.name, file, folders, size, spot))
        for label in frame.labels or (frame.frames[0].objects if frame.frames else None) or ():
            if box := label.box2d:
                flags, name = label.attributes, label.category.strip()
                crowd = bool(flags and (flags.crowd or flags.ignored))
                known = name if name and name not in _IGNORED else None
                self.draft.add_box(owner, known, (box.x1, box.y1, box.x2, box.y2), spot or 0, crowd)

    def finish(self, path: Path) -> Draft:
        for key, values in self.wanted.items():
            if key not in self.seen:
                raise FileError(path, f"no frame has '{key}'; the attributes are: {listed(self.seen)}")
            if unknown := sorted(values - self.seen[key]):
                has = listed(sorted(self.seen[key]))
                raise FileError(path, f"no frame has {key}={unknown[0]}; the values are: {has}")
        return self.draft


def find_splits(source: Source) -> Splits:
    folders = source.folders(".json").values()
    single = [file for files in folders if _is_one_image(source.root / files[0]) for file in files]
    if single:
        return {name: partial(_read_files, source, files) for name, files in by_split_folder(single).items()}
    return json_splits(source, "bdd100k", partial(_read_list, source.where))


def _is_one_image(path: Path) -> bool:
    return bool(re.search(rb'"frames"\s*:\s*\[\s*\{[^{\[]*"objects"', peek(path)))


def _read_list(where: Where | None, path: Path, problems: Problems) -> Draft:
    file = JsonFile(path)
    key = "frames" if "frames" in file.sections else ""  # Scalabel wraps the list

    def line(_: str, index: int) -> int:
        return file.line(key, index)

    frames, folders = _Frames(where, Draft(image_line=line, box_line=line)), near_set_file(path)
    for index, frame in file.items(key, _Frame, problems):
        frames.add(frame, file.path, folders, index)
    return frames.finish(path)


def _read_files(source: Source, files: list[str], problems: Problems) -> Draft:
    frames = _Frames(source.where, Draft(box_line=lambda file, spot: None))
    for name in progress(files, "Reading labels"):
        path = os.path.join(source.root, name)
        with problems.caught():
            frames.add(JsonFile(path).whole(_Frame), path, entry_for(path).folders, None)
    return frames.finish(source.path)


def _texts(value: str | list[str]) -> set[str]:
    return {str(item).lower() for item in (value if isinstance(value, list | tuple) else [value])}
