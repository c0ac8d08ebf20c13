"""Which format a file or folder is in."""

from collections.abc import Callable

from mmda.errors import InputError
from mmda.formats.draft import Splits
from mmda.formats.problems import FileError, listed
from mmda.formats.readers import bdd100k, cityscapes, coco, kitti, voc, yolo
from mmda.formats.source import Source

READERS: dict[str, Callable[[Source], Splits]] = {
    "coco": coco.find_splits,
    "voc": voc.find_splits,
    "yolo": yolo.find_splits,
    "kitti": kitti.find_splits,
    "bdd100k": bdd100k.find_splits,
    "cityscapes": cityscapes.find_splits,
}


class NoLabels(FileError):
    """The path exists, and holds no labels in a known format."""


def detect(source: Source) -> tuple[str, Splits]:
    """The format, and the splits that the source holds in it."""
    format = source.format
    if format is not None and format not in READERS:
        raise InputError(f"Unknown format '{format}'; the formats are: {listed(READERS)}.")
    if format is None and is_cityscapes(source):
        format = "cityscapes"
    if format != "cityscapes" and not source.path.exists():
        raise FileError(source.path, "does not exist")
    found = {name: splits for name in ([format] if format else READERS) if (splits := READERS[name](source))}
    if not found and format == "cityscapes":
        error = cityscapes.missing(source, "gtFine")
        raise NoLabels(error.file, error.reason)
    if not found:
        raise NoLabels(source.path, f"has no labels that read as {listed([format] if format else READERS)}")
    if len(found) > 1:
        reason = f"holds labels in several formats ({listed(found)}); give the path of one, or --format"
        raise FileError(source.path, reason)
    [(format, splits)] = found.items()
    check_options(source, format)
    return format, splits


def is_cityscapes(source: Source) -> bool:
    absent = not source.path.exists() and source.path.name.lower() == "cityscapes"
    return absent or (not source.path.is_file() and (source.fog is not None or cityscapes.is_tree(source.path)))


def check_options(source: Source, format: str) -> None:
    """An option that had no effect would leave the user with another set than they believe."""
    if source.where and format != "bdd100k":
        raise FileError(source.path, f"is read as {format}; --where picks frames of BDD100K labels only")
    if source.fog is not None and format != "cityscapes":
        raise FileError(source.path, f"is read as {format}; --fog is for Cityscapes only")
