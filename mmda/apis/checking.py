"""`check`: what a label set holds, and everything that is wrong with it."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from mmda.formats import LabelSet, count_boxes
from mmda.formats.classes import alike_classes, rename_classes, select_classes
from mmda.formats.detect import NoLabels, detect
from mmda.formats.draft import Splits
from mmda.formats.files import IMAGE_SUFFIXES, UNREAD_SUFFIXES, StrPath, absolute
from mmda.formats.images import verify_image
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.progress import progress
from mmda.formats.read import finish, image_splits
from mmda.formats.source import Fog, Source, Where
from mmda.formats.splits import pick_split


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
    """Read labels, or a plain image folder, and list every problem. The options are those of `read_labels`.

    All splits are read unless `split` names one. "ok" is False if any problem is an error. `decode` reads
    each image to its end, which finds truncated ones. `draw` is a folder for pictures of `samples` images.
    """
    source = Source.of(path, images, where, fog, format)
    problems = Problems(collect=True)
    format, splits = _find(source, problems)
    sets: dict[str, LabelSet] = {}
    for name in splits if split is None else [pick_split(source.path, splits, split, None)]:
        with problems.caught():
            draft = splits[name](problems)
            sets[name] = rename_classes(finish(draft, source, format, name, problems), aliases or {})
            if classes is not None:
                sets[name] = select_classes(sets[name], classes, declared=draft.classes is not None)
            if format != "images" and not draft.names:
                problems.warn(str(source.path), f"{f'split {name} ' if name else ''}has no boxes")
    if format == "images" and (skipped := source.files(*UNREAD_SUFFIXES)):
        problems.warn(str(source.path), f"skipped {listed(skipped, 3)}; convert such images to JPEG or PNG")
    everything = list(sets.values())
    report = _summary(everything)
    for group in alike_classes(report["boxes"]):
        problems.warn(str(source.path), f"{listed(group)} may be one class; --alias OLD=NEW merges them")
    broken = _undecodable(everything, problems) if decode else set()
    drawn = []
    if draw is not None:
        from mmda.report.samples import draw_samples

        sound = [replace(s, images=[i for i in s.images if i.path not in broken]) for s in everything]
        drawn = draw_samples(sound, absolute(draw), samples)
    # Splits can overlap, as trainval and train do. Errors come first.
    found = sorted({tuple(p.values()): p for p in problems.found}.values(), key=lambda p: p["severity"])
    errors = sum(problem["severity"] == "error" for problem in found)
    return {
        "ok": not errors,
        "path": str(source.path),
        "format": format,
        **report,
        "splits": {name: _summary([labels]) for name, labels in sets.items() if name},
        "errors": errors,
        "warnings": len(found) - errors,
        "problems": found,
        "drawn": drawn,
    }


def _find(source: Source, problems: Problems) -> tuple[str, Splits]:
    try:
        return detect(source)
    except NoLabels as error:
        if source.format or source.images or not source.files(*IMAGE_SUFFIXES):
            raise
        if unread := source.files(".json", ".xml", ".txt", ".csv"):
            problems.warn(error.file, f"{error.reason}; not read: {listed(unread, 3)}")
        return "images", image_splits(source)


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
    paths = list(dict.fromkeys(i.path for labels in sets for i in labels.images if i.path not in broken))
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        for error in progress(pool.map(_decoding_error, paths), "Decoding images", len(paths)):
            if error is not None:
                problems.error(error.file, error.reason)
                broken.add(error.file)
    finally:
        pool.shutdown(cancel_futures=True)
    return broken


def _decoding_error(path: str) -> FileError | None:
    try:
        verify_image(path)
    except FileError as error:
        return FileError(error.file, error.reason)  # without the traceback, which holds the pixels
    return None
