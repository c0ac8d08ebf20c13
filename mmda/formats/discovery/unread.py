"""Images must not pass for empty or unlabelled while their labels lie there unread."""

import os
import re

from mmda.formats.discovery.detect import Found, reader_of
from mmda.formats.discovery.kinds import FOREIGN, SUFFIX_OF, suggests_labels
from mmda.formats.discovery.names import NameIndex
from mmda.formats.draft import Entry
from mmda.formats.files import peek
from mmda.formats.images import is_image
from mmda.formats.problems import FileError, Problems
from mmda.formats.records import ImageRecord
from mmda.formats.source import Source

_FILE_NAME = re.compile(r"\w\.\w{2,5}\b")


def refuse_unread(
    found: Found, images: list[ImageRecord], labels: dict[str, str], skipped: list[str], problems: Problems
) -> None:
    """`labels` are the unread label files with their kinds, and `skipped` the images left out for having none."""
    source = found.source
    no_boxes = not any(len(image.boxes) for image in images)
    bare = [image.path for image in images if no_boxes or image.path in found.unlabelled]
    if not bare and not skipped:
        return
    taken = NameIndex(os.path.basename(image.path) for image in images)
    # Masks and other cameras have the labelled images' names.
    skipped = [path for path in skipped if not taken.find(os.path.basename(path))]
    empty, unlabelled = (NameIndex(map(os.path.basename, paths)) for paths in (bare, bare + skipped))
    for file, kind in labels.items():
        stranger = kind != FOREIGN and not kind.startswith(found.format)
        if stranger and source.format and not no_boxes:
            continue  # the user said which labels count
        about = _image_in(file, kind, unlabelled if stranger and not source.format else empty)
        if about or (no_boxes and bare and _looks_like_labels(source, file, kind)):
            what = f"{about} has" if about else "the images have"
            problems.error(
                file, f"seems to hold labels, and was not read, while {what} no boxes; {_remedy(found, kind)}"
            )
            return


def _image_in(file: str, kind: str, images: NameIndex) -> str | None:
    """One of these images that the file has boxes for. Where no reader can tell, its name does."""
    stem = os.path.splitext(os.path.basename(file))[0]
    named = next(iter(images.find(stem, bare=True)), None)
    if kind in (FOREIGN, "yolo") or (kind in SUFFIX_OF and not named):
        return named
    what = [Entry(stem, file)] if kind in SUFFIX_OF else [(file, None)]
    try:
        draft = reader_of(Source.of(file), kind)(what, Problems())
    except FileError:
        return named
    if kind in SUFFIX_OF:
        return named if draft.owners else None
    matches = (images.find(draft.entries[owner].name) for owner in dict.fromkeys(draft.owners))
    return next((match[0] for match in matches if match), None)


def _looks_like_labels(source: Source, file: str, kind: str) -> bool:
    path = os.path.splitext(file.removeprefix(source.prefix))[0]
    if any(map(suggests_labels, path.split(os.sep))):
        return True
    return kind == FOREIGN and any(map(is_image, _FILE_NAME.findall(peek(file).decode(errors="replace"))))


def _remedy(found: Found, kind: str) -> str:
    if kind == FOREIGN:
        return "export them as COCO, or give --format images if the images are unlabelled"
    if kind.startswith(found.format):
        return "give its folder the path of the images' folder with `labels` for `images`, or move it away"
    return f"it is {kind.split()[0]} and the set is read as {found.format}, so convert it, or choose with --format"
