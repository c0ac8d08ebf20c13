"""Accounting for every file: it was read, or it is left out for a reason."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache

from mmda.formats.discovery.detect import Found
from mmda.formats.discovery.kinds import EMPTY, FOREIGN, SUFFIX_OF, kind_of, kinds_of
from mmda.formats.discovery.names import NameIndex
from mmda.formats.discovery.set_files import BY_MMDA, OTHER_TASK, is_predictions
from mmda.formats.discovery.splits import canonical, split_in
from mmda.formats.discovery.unlabelled import DRAWN, unmarked_drawings
from mmda.formats.discovery.words import LABEL_WORD, has_role
from mmda.formats.files import peek, walk
from mmda.formats.images import is_image
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.records import LabelSet

NO_LABELS = "images with no labels"
NEITHER = "not an image or label file"
_MOST_OPENED = 200  # unread files that are searched for an image's name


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
    drawn = unmarked_drawings(files)

    def reason(file: str) -> str:
        if file in elsewhere:
            return in_others
        if known := source.left_out.get(file) or (file in drawn and DRAWN):
            return known
        if file.startswith(source.prefix) and split_in(os.path.dirname(file[len(source.prefix) :])) in other_names:
            return in_others
        if found.format == "cityscapes":
            return "not needed for these Cityscapes images"
        if is_image(file):
            return f"{NO_LABELS}, or not picked by --where" if source.where else NO_LABELS
        kind = kinds.get(file, "")
        kind = kind_of(file) if kind.startswith(found.format) and kind in SUFFIX_OF else kind
        if kind == "coco" and is_predictions(file):
            return BY_MMDA
        if kind.startswith(found.format):
            return "labels of images that are in no split"
        return NEITHER if kind in ("", EMPTY) else f"labels in {kind.removesuffix(' frame')}"

    reasons = {file: reason(file) for file in files}
    if source.with_boxes and source.format != "images":
        labels = {
            f: kinds[f] for f, why in reasons.items() if kinds.get(f) and why not in (in_others, NEITHER, BY_MMDA)
        }
        labels = {file: kind for file, kind in labels.items() if kind != EMPTY and reasons[file] != OTHER_TASK}
        if labels:
            _refuse_unread(found, sets, labels, [file for file, why in reasons.items() if why == NO_LABELS], problems)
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


def _refuse_unread(
    found: Found, sets: dict[str, LabelSet], labels: dict[str, str], skipped: list[str], problems: Problems
) -> None:
    """Images must not pass for empty or unlabelled while their labels lie there."""
    images = [image for own in sets.values() for image in own.images if image.path]
    no_boxes = not any(len(image.boxes) for image in images)
    bare = [image.path for image in images if no_boxes or image.path in found.unlabelled]
    # Masks and other cameras have the labelled images' names, and a split or a chosen format leaves images out.
    if found.source.format is None and (strangers := {f for f, k in labels.items() if not k.startswith(found.format)}):
        taken = NameIndex(os.path.basename(image.path) for image in images)
        skipped = [path for path in skipped if not taken.find(os.path.basename(path))]
    else:
        strangers, skipped = set(), []
    empty, unread = (NameIndex(map(os.path.basename, paths)) for paths in (bare, bare + skipped))
    opened = 0
    for file, kind in labels.items():
        index = unread if file in strangers and kind != FOREIGN else empty
        stem = os.path.splitext(os.path.basename(file))[0]
        about = index.find(stem, bare=True)
        if not about and kind not in SUFFIX_OF and opened < _MOST_OPENED:
            opened += 1
            # A whole set's file also lists the images that are rightly empty, so it counts only if all are.
            names = re.findall(r'[^\s",;<>/\\=]+\.\w{2,4}\b', peek(file).decode(errors="replace")) if no_boxes else []
            about = next(filter(None, map(index.find, filter(is_image, names))), [])
        named = (
            no_boxes and bare and any(has_role(LABEL_WORD, n) for n in file[len(found.source.prefix) :].split(os.sep))
        )
        if about or named:
            what = f"{about[0]} has" if about else "the images have"
            problems.error(
                file, f"seems to hold labels, and was not read, while {what} no boxes; {_remedy(found, kind)}"
            )
            return


def _remedy(found: Found, kind: str) -> str:
    if kind == FOREIGN:
        return "export them as COCO, or give --format images if the images are unlabelled"
    if kind.startswith(found.format):
        return "give its folder the path of the images' folder with `labels` for `images`, or move it away"
    return f"it is {kind.split()[0]} and the set is read as {found.format}, so convert it, or choose with --format"
