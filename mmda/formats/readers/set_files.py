"""Finding the JSON files that each label a whole set."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mmda.formats.draft import Draft, Splits
from mmda.formats.files import peek
from mmda.formats.problems import Problems
from mmda.formats.source import Source
from mmda.formats.splits import split_in

_MOST_FILES = 200  # more than this are one file an image, which is another format
_NOT_BOXES = ("captions_", "person_keypoints_", "image_info_", "stuff_", "panoptic_", "predictions.json")
_SIGNS = {
    "bdd100k": re.compile(rb'"box2d"\s*:|"frames"\s*:\s*\[|"timeofday"\s*:|"videoName"\s*:'),
    "coco": re.compile(rb'"(?:file_name|category_id|iscrowd)"\s*:|"(?:images|licenses)"\s*:\s*\['),
}


def json_splits(source: Source, format: str, read: Callable[[Path, Problems], Draft]) -> Splits:
    files = source.files(".json")
    if source.path.is_dir():
        files = [file for file in files if not os.path.basename(file).startswith(_NOT_BOXES)]
        files = files if len(files) <= _MOST_FILES else []
        files = [file for file in files if _format_of(source.root / file) == format]
    elif files and (_format_of(source.path) or source.format or "coco") != format:
        return {}
    names = [split_in(file) for file in files]
    if len(files) > 1 and (len(set(names)) < len(names) or "" in names):
        names = [os.path.splitext(file)[0] for file in files]
    return {name: partial(read, source.root / file) for name, file in zip(names, files, strict=True)}


def _format_of(path: Path) -> str | None:
    start = peek(path)
    return next((format for format, sign in _SIGNS.items() if sign.search(start)), None)
