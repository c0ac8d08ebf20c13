"""`check`: what a label set holds, and everything that is wrong with it."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from mmda.errors import InputError
from mmda.formats import LabelSet, check_aliases, count_boxes, count_frames
from mmda.formats.classes import warn_of_alike
from mmda.formats.discovery.account import account
from mmda.formats.discovery.detect import Found, NoLabels, detect
from mmda.formats.discovery.splits import pick_split
from mmda.formats.discovery.unlabelled import find_images
from mmda.formats.files import StrPath, absolute
from mmda.formats.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES, decoding_errors, is_video, video_of
from mmda.formats.problems import FileError, Problems
from mmda.formats.read import read_split
from mmda.formats.source import Fog, Source, Where
from mmda.formats.video.soundness import video_errors


def check(
    path: StrPath,
    images: StrPath | None = None,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    where: Where | None = None,
    format: str | None = None,
    split: str | None = None,
    fog: Fog = None,
    decode: bool = True,
    draw: StrPath | None = None,
    samples: int = 12,
) -> dict[str, Any]:
    """Read labels, or plain images and videos, and list every problem. The options are those of `read_labels`.

    All splits are read unless `split` names one. "ok" is False if any problem is an error. `decode` reads
    each image and video to its end, which finds truncated ones. `draw` is a folder for pictures of `samples` images.
    """
    source = Source.of(path, images, where, fog, format)
    problems = Problems(collect=True)
    found = _find(source, split)
    names = list(found.splits) if split is None else [pick_split(source.path, found.splits, split, None)]
    sets: dict[str, LabelSet] = {}
    for name in names:
        with problems.caught():
            sets[name] = read_split(found, name, problems, classes=classes, aliases=aliases)
    everything = list(sets.values())
    left_out = account(found, {name: sets.get(name) or LabelSet("", [], []) for name in names}, problems)
    warn_of_alike(everything, problems)
    try:
        if len(sets) == len(names):  # or the class may be in a split that could not be read
            check_aliases(aliases, (name for labels in everything for name in labels.original_classes))
    except InputError as error:
        problems.error(str(source.path), str(error))
    broken = _undecodable(everything, problems) if decode else set()
    drawn = []
    if draw is not None:
        from mmda.report.samples import draw_samples

        sound = [replace(s, images=[i for i in s.images if i.path not in broken]) for s in everything]
        drawn = draw_samples(sound, absolute(draw), samples)
    # Splits can overlap, as trainval and train do. Errors come first.
    listed = sorted({tuple(p.values()): p for p in problems.found}.values(), key=lambda p: p["severity"])
    errors = sum(problem["severity"] == "error" for problem in listed)
    return {
        "ok": not errors,
        "path": str(source.path),
        "format": found.format,
        **_summary(everything),
        "splits": {name: _summary([labels]) for name, labels in sets.items() if name},
        "videos": count_frames(image.path for labels in everything for image in labels.images),
        "left_out": left_out,
        "errors": errors,
        "warnings": len(listed) - errors,
        "problems": listed,
        "drawn": drawn,
    }


def _find(source: Source, split: str | None) -> Found:
    try:
        if source.format != "images" and not (source.path.is_file() and is_video(source.path.name)):
            return detect(source, split)
    except NoLabels:
        if source.format or source.images or not source.files(*IMAGE_SUFFIXES, *VIDEO_SUFFIXES):
            raise
    if source.format not in (None, "images"):
        raise FileError(source.path, f"is a video, and holds no {source.format} labels")
    return find_images(source, by_splits=split is not None)


def _summary(sets: list[LabelSet]) -> dict[str, Any]:
    """An image that is in several splits counts once."""
    boxes: Counter[str] = Counter()
    changes: Counter[str] = Counter()
    seen: set[str] = set()
    ignored = empty = 0
    for labels in sorted(sets, key=lambda labels: -len(labels.images)):
        new = [image for image in labels.images if (image.path or image.name) not in seen]
        seen.update(image.path or image.name for image in new)
        boxes.update(count_boxes(replace(labels, images=new)))
        changes.update(labels.changes if new or not labels.images else {})
        regions = [int(image.crowd.sum()) for image in new]
        ignored += sum(regions)
        empty += sum(count == len(image.crowd) for image, count in zip(new, regions, strict=True))
    folders = {os.path.dirname(image.path) for labels in sets for image in labels.images if image.path}
    return {
        "images": len(seen),
        "image_folder": os.path.commonpath(list(folders)) if folders else None,
        "images_without_boxes": empty,
        "classes": list(boxes),
        "boxes": dict(boxes),
        "ignored_regions": ignored,
        "changes": dict(changes),
    }


def _undecodable(sets: list[LabelSet], problems: Problems) -> set[str]:
    broken = {"", *(problem["file"] for problem in problems.found if problem["severity"] == "error")}
    paths = [image.path for labels in sets for image in labels.images if image.path not in broken]
    videos = list(dict.fromkeys(filter(None, map(video_of, paths))))
    for error in chain(decoding_errors(path for path in paths if not video_of(path)), video_errors(videos)):
        problems.error(error.file, error.reason)
        broken.add(error.file)
    return broken | {path for path in paths if video_of(path) and video_of(path) in broken}
