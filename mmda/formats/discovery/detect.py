"""Which format a file or folder is in, and the splits that it holds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mmda.errors import InputError
from mmda.formats.discovery.image_sets import listed_splits
from mmda.formats.discovery.kinds import BDD_FRAME, EMPTY, FOREIGN, SUFFIX_OF, kinds_of
from mmda.formats.discovery.label_files import by_folder, paired, split_from
from mmda.formats.discovery.own_files import outputs, set_written_aside
from mmda.formats.discovery.pairing import Pairing
from mmda.formats.discovery.set_files import box_files, set_splits
from mmda.formats.discovery.splits import Choice
from mmda.formats.discovery.yolo_splits import yolo_splits
from mmda.formats.draft import Draft, Splits
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.readers import bdd100k, cityscapes, coco, csv_boxes, cvat, kitti, label_studio, labelme, visdrone, voc
from mmda.formats.readers.yolo_config import CONFIG_SUFFIXES, own_config
from mmda.formats.source import Source
from mmda.runs.names import PARTIAL_PREDICTIONS

FORMATS = (
    "coco",
    "voc",
    "yolo",
    "kitti",
    "bdd100k",
    "cityscapes",
    "labelme",
    "cvat",
    "csv",
    "visdrone",
    "label-studio",
)
# People convert these for training, or list their labels in a table, and keep both in one folder.
_YIELDING = ("labelme", "cvat", "csv", "visdrone", "label-studio")
_SUBSETS = {"cvat": cvat.subsets, "csv": csv_boxes.subsets}


class NoLabels(FileError):
    """The path exists, and holds no labels in a known format."""


@dataclass
class Found:
    """What a source holds, before any of it is read."""

    source: Source
    format: str
    splits: Splits
    pairing: Pairing
    kinds: dict[str, str] = field(default_factory=dict)  # of the files that may hold labels
    unlabelled: set[str] = field(default_factory=set)  # images that were read, and have no label file


def detect(source: Source, split: Choice = None) -> Found:
    if source.format is not None and source.format not in FORMATS:
        raise InputError(f"Unknown format '{source.format}'; the formats are: {listed(FORMATS)}.")
    if source.format == "cityscapes" or (source.format is None and is_cityscapes(source)):
        if not (splits := cityscapes.find_splits(source)):
            error = cityscapes.missing(source, "gtFine")
            raise NoLabels(error.file, error.reason)
        check_options(source, "cityscapes")
        return Found(source, "cityscapes", splits, Pairing(source))
    if not source.path.exists():
        raise FileError(source.path, "does not exist")
    set_written_aside(source)
    kinds = kinds_of(source.all_files)
    kind, files = _choose(source, kinds)
    format = kind.split()[0] if kind else ""
    pairing = Pairing(source)
    if not (splits := _splits(source, pairing, kind, files, split)):
        unknown = [file for wanted in (FOREIGN, "", EMPTY) for file in kinds if kinds[file] == wanted]
        reason = f"has no labels that read as {listed([source.format] if source.format else FORMATS)}"
        raise NoLabels(source.path, reason + (f"; empty or in another format: {listed(unknown, 3)}" if unknown else ""))
    check_options(source, format)
    return Found(source, format, splits, pairing, kinds)


def is_cityscapes(source: Source) -> bool:
    absent = not source.path.exists() and source.path.name.lower() == "cityscapes"
    return absent or (not source.path.is_file() and (source.fog is not None or cityscapes.is_tree(source.path)))


def check_options(source: Source, format: str) -> None:
    """An option that had no effect would leave the user with another set than they believe."""
    if source.where and format != "bdd100k":
        raise FileError(source.path, f"is read as {format}; --where picks frames of BDD100K labels only")
    if source.fog is not None and format != "cityscapes":
        raise FileError(source.path, f"is read as {format}; --fog is for Cityscapes only")


def reader_of(source: Source, kind: str) -> Callable[[Any, Problems], Draft]:
    """It takes entries if the kind has a file an image, and else a set's files. YOLO's needs a config too."""
    readers: dict[str, Callable[[Draft, Any, Problems], Draft]] = {
        "coco": coco.read,
        "bdd100k": partial(bdd100k.read_lists, source.where),
        "cvat": cvat.read,
        "csv": csv_boxes.read,
        "label-studio": label_studio.read,
        BDD_FRAME: partial(bdd100k.read_frames, source),
        "voc": voc.read,
        "kitti": kitti.read,
        "labelme": labelme.read,
        "visdrone": visdrone.read,
    }
    return lambda what, problems: readers[kind](Draft(source.with_boxes), what, problems)


def _choose(source: Source, kinds: dict[str, str]) -> tuple[str, list[str]]:
    """The kind of label file to read, and the files. YOLO is the last resort, as a config needs no label files."""
    format = source.format
    if source.path.is_file():
        [file] = source.all_files
        kind = kinds.get(file, "")
        if file.lower().endswith(CONFIG_SUFFIXES) and format in (None, "yolo"):
            return "yolo", []
        if format or kind in ("", EMPTY, FOREIGN):  # reading it says what is wrong
            usual = {".json": "coco", ".csv": "csv", ".tsv": "csv"}.get(source.path.suffix.lower(), "")
            kind = kind if format and kind.startswith(format) else format or usual
        return kind, [file]
    files = defaultdict(list)
    ours = outputs(source.all_files)
    for file, kind in kinds.items():
        if file not in ours:
            files[kind].append(file)
    present = [k for k in (*FORMATS, BDD_FRAME) if files[k] and k.startswith(format or "")]
    # Predictions that lie among photos are not their labels, unless the user says so.
    predicted = sorted(file for file in ours if kinds.get(file) == "coco")
    if predicted and not present and format in (None, "coco") and (format or source.images or source.partial):
        return "coco", [file for file in predicted if not file.endswith(PARTIAL_PREDICTIONS)] or predicted
    present = [kind for kind in present if kind != "bdd100k" or BDD_FRAME not in present]
    present = [kind for kind in present if kind not in _YIELDING] or present
    if len(present) > 1:
        formats = listed(kind.split()[0] for kind in present)
        raise FileError(source.path, f"holds labels in several formats ({formats}); give the path of one, or --format")
    kind = present[0] if present else format or "yolo"
    chosen = files[kind] if present or not format else files[""] + files[FOREIGN]  # reading them says what is wrong
    if SUFFIX_OF.get(kind) == ".txt" and (present or format or source.files(*CONFIG_SUFFIXES)):
        return kind, sorted(file for file in chosen + files[EMPTY] if file.lower().endswith(".txt"))
    return kind, [file for file in chosen if present or file.lower().endswith(SUFFIX_OF.get(kind, "?"))]


def _splits(source: Source, pairing: Pairing, kind: str, files: list[str], split: Choice) -> Splits:
    if kind == "yolo":
        return yolo_splits(source, pairing, files, own_config(source))
    if not kind or not files:
        return {}
    read = reader_of(source, kind)
    if kind not in SUFFIX_OF:
        return set_splits(source, box_files(source, files), read, _SUBSETS.get(kind), split)
    entries = paired(source, pairing, files, kind)
    groups = listed_splits(source, pairing, entries) or by_folder(source, entries)
    return {name: split_from(members, read) for name, members in groups.items()}
