"""Accounting for every file: it was read, or it is left out for a reason."""

import os
from collections import defaultdict
from collections.abc import Collection
from functools import cache

from mmda.formats.discovery.detect import Found
from mmda.formats.discovery.kinds import EMPTY, SUFFIX_OF, kind_of, kinds_of
from mmda.formats.discovery.own_files import BY_MMDA, DRAWN, outputs, unmarked_drawings
from mmda.formats.discovery.set_files import OTHER_TASK
from mmda.formats.discovery.splits import canonical, split_in
from mmda.formats.discovery.unread import refuse_unread
from mmda.formats.files import walk
from mmda.formats.images import is_image
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.records import LabelSet

NO_LABELS = "images with no labels"
NEITHER = "not an image or label file"


def account(found: Found, sets: dict[str, LabelSet], problems: Problems) -> dict[str, list[str]]:
    """The files that reading these splits left out, by reason. Labels among them can be an error."""
    source = found.source
    files = _unread(source.used, _in_reach(found, sets))
    kinds = found.kinds
    if found.format != "cityscapes":
        kinds = kinds_of(file for file in files if file not in kinds) | kinds
    others = {name: split for name, split in found.splits.items() if name not in sets}
    elsewhere = {file for split in others.values() for file in split.files}
    other_names = set(map(canonical, others))
    in_others = f"other splits ({listed(others)})"
    ours = dict.fromkeys(unmarked_drawings(files), DRAWN) | dict.fromkeys(outputs(files), BY_MMDA)

    def reason(file: str) -> str:
        if file in elsewhere:
            return in_others
        if known := ours.get(file) or source.left_out.get(file):
            return known
        if file.startswith(source.prefix) and split_in(os.path.dirname(file[len(source.prefix) :])) in other_names:
            return in_others
        if found.format == "cityscapes":
            return "not needed for these Cityscapes images"
        if is_image(file):
            return f"{NO_LABELS}, or not picked by --where" if source.where else NO_LABELS
        kind = kinds.get(file, "")
        kind = kind_of(file) if kind.startswith(found.format) and kind in SUFFIX_OF else kind
        if kind.startswith(found.format):
            return "labels of images that are in no split"
        return NEITHER if kind in ("", EMPTY) else f"labels in {kind.removesuffix(' frame')}"

    reasons = {file: reason(file) for file in files}
    if source.with_boxes and source.format != "images":
        harmless = (in_others, NEITHER, BY_MMDA, OTHER_TASK)
        labels = {f: kinds[f] for f in files if kinds.get(f, "") not in ("", EMPTY) and reasons[f] not in harmless}
        if labels:
            images = [image for own in sets.values() for image in own.images if image.path]
            refuse_unread(found, images, labels, [file for file in files if reasons[file] == NO_LABELS], problems)
    left_out: dict[str, list[str]] = {}
    for file, why in reasons.items():
        left_out.setdefault(why, []).append(file)
    return left_out


def _unread(used: set[str], files: Collection[str]) -> list[str]:
    """Symbolic links give a folder several paths, and a file can have been read by another."""
    unread = [file for file in files if file not in used]
    folders = {file.rpartition(os.sep)[0] for file in used} if unread else ()
    real, paths = cache(os.path.realpath), defaultdict(list)
    for folder in folders:
        paths[real(folder)].append(folder)

    def was_read(folder: str, slash: str, name: str) -> bool:
        return any(path + slash + name in used for path in paths.get(real(folder), ()))

    return [file for file in unread if not was_read(*file.rpartition(os.sep))]


def _in_reach(found: Found, sets: dict[str, LabelSet]) -> Collection[str]:
    """What is below the given paths, and the images beside those that were read."""
    source = found.source
    files = list(source.all_files)
    if source.partial:  # images without labels are expected, and may have others, which are not for this reading
        return dict.fromkeys([*files, *source.left_out])
    if source.images is not None:
        try:
            files += [os.path.join(source.images, name) for name in walk(source.images, source.left_out)]
        except FileError as error:  # every image that the labels name has been found all the same
            source.left_out[error.file] = error.reason
    elif found.format not in ("images", "cityscapes"):
        for folder in {image.path.rpartition(os.sep)[0] for labels in sets.values() for image in labels.images} - {""}:
            inside = source.path.is_dir() and os.path.join(folder, "").startswith(source.prefix)
            if not inside and not is_image(source.path.name):
                files += [os.path.normpath(f"{folder}/{name}") for name in found.pairing.folder(folder).own_images]
    return dict.fromkeys([*files, *source.left_out])
