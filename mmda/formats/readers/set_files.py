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

_MOST_FILES = 100  # a folder with more has one file an image or a video
_NOT_BOXES = ("captions_", "person_keypoints_", "image_info_", "stuff_", "panoptic_", "predictions.json")
_SIGNS = {
    "coco": re.compile(rb'(?s)\A[^\[{]*\{.*"(?:(?:file_name|category_id)"\s*:|(?:images|licenses)"\s*:\s*\[)'),
    "bdd100k": re.compile(rb'"(?:box2d|timeofday|videoName)"\s*:'),
}


def json_splits(source: Source, format: str, read: Callable[[Path, Problems], Draft]) -> Splits:
    if source.path.is_dir():
        files = [file for own in source.folders(".json").values() if len(own) <= _MOST_FILES for file in own]
        files = [file for file in files if not os.path.basename(file).startswith(_NOT_BOXES)]
        files = [file for file in files if _format_of(source.root / file) == format]
        files = [file for file in files if "det_20/" in file] or files  # BDD100K's other tasks lie beside it
    else:
        ours = source.format or (source.files(".json") and (_format_of(source.path) or "coco") == format)
        files = source.all_files if ours else []
    names = [split_in(file) for file in files]
    if len(files) > 1 and (len(set(names)) < len(names) or "" in names):
        names = [os.path.splitext(file)[0] for file in files]
    return {name: partial(read, source.root / file) for name, file in zip(names, files, strict=True)}


def _format_of(path: Path) -> str | None:
    start = peek(path)
    return next((format for format, sign in _SIGNS.items() if sign.search(start)), None)
