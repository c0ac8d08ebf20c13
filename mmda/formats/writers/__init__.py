"""Writing boxes in the formats that labelling tools import. Each format is a module with a `LAYOUT` and a `write`."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from mmda.errors import InputError
from mmda.formats.records import Detections, ImageRecord
from mmda.formats.writers.destination import Destination
from mmda.formats.writers.items import class_names, items_of
from mmda.formats.writers.job import Job

WRITERS = ("coco", "yolo", "voc", "cvat", "labelme", "csv", "label-studio")


def check_writable(folder: Path, format: str, *, overwrite: bool) -> None:
    """Refuse a folder that has this format's files. `overwrite` allows those that are as mmda wrote them."""
    Destination(Path(folder), format, _module(format).LAYOUT).check(overwrite=overwrite)


def write_labels(
    folder: Path,
    format: str,
    classes: Sequence[str],
    found: Iterable[tuple[ImageRecord, Detections]],
    *,
    with_images: bool = False,
) -> Path:
    """Write the boxes, and return the file or folder that holds them. Memory does not grow with `found`.

    They replace what mmda wrote there before in this format. An error, also from `found`, leaves that as it was.
    `with_images` makes a set to correct: it has its own copy of each image, and no scores.
    """
    module, names = _module(format), class_names(classes)
    with Destination(Path(folder), format, module.LAYOUT).replacing(with_images=with_images) as stage:
        items = items_of(found, names, stage / module.LAYOUT.images if with_images else None)
        module.write(Job(Path(folder), stage, names, with_images), items)
    return Path(folder, module.LAYOUT.labels)


def _module(format: str) -> ModuleType:
    if format not in WRITERS:
        raise InputError(f"Unknown format '{format}'; labels can be written as: {', '.join(WRITERS)}.")
    return import_module(f"{__name__}.{format.replace('-', '_')}")
