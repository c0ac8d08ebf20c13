"""Formats whose files each label a whole set: which of them hold boxes, and which split each is."""

import mmap
import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from mmda.formats.discovery.splits import STRAYS, Choice, by_split
from mmda.formats.draft import Draft, Split, Splits
from mmda.formats.problems import Problems
from mmda.formats.source import Source

Part = tuple[str, Collection[str] | None]  # a file, and the subsets in it to read if not all
Read = Callable[[list[Part], Problems], Draft]

OTHER_TASK = "labels for another task"
_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "stuff_", "panoptic_")
_SHAPE = re.compile(rb'"(?:bbox|segmentation)"\s*:\s*[\[{]\s*[^\]}\s]')


def box_files(source: Source, files: list[str]) -> list[str]:
    """Exports put captions, tags, keypoints and lanes beside the boxes, in files of the same shape."""
    kept = [file for file in files if not os.path.basename(file).startswith(_OTHER_TASKS)] or files
    kept = [file for file in kept if f"det_20{os.sep}" in file] or kept
    kept = [file for file in kept if len(kept) == 1 or not _only_tags(file)] or kept
    source.left_out.update(dict.fromkeys(set(files) - set(kept), OTHER_TASK))
    return kept


def set_splits(
    source: Source, files: list[str], read: Read, subsets: Callable[[str], list[str]] | None, wanted: Choice
) -> Splits:
    """Files of one split are read together if each has its own folder. Several in one folder are a split each."""
    stems = {file: os.path.splitext(file[len(source.prefix) :])[0].replace(os.sep, "/") for file in files}
    groups = by_split(files, stems.__getitem__)
    crowded = any(len({os.path.dirname(file) for file in group}) < len(group) for group in groups.values())
    if crowded or STRAYS in groups or (wanted not in list(groups) and wanted in list(stems.values())):
        groups = {stem: [file] for file, stem in stems.items()}
    parts: dict[str, list[Part]] = {}
    for name, group in groups.items():
        for file in group:
            inner = by_split(subsets(file), str) if subsets and not name else {}
            for split, own in inner.items() if any(inner) else [(name, None)]:
                parts.setdefault(split, []).append((file, own))
    return {name: Split(partial(read, own), [file for file, _ in own]) for name, own in parts.items()}


def _only_tags(file: str) -> bool:
    """Whether a COCO file has annotations and no shape. CVAT writes its file of tags also if there are none."""
    folder, name = os.path.split(file)
    twin = name.startswith("labels_") and os.path.exists(os.path.join(folder, "instances" + name[len("labels") :]))
    with (
        suppress(OSError, ValueError),
        open(file, "rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return (twin or data.find(b'"image_id"') >= 0) and not _SHAPE.search(data)
    return False
