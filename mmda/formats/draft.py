"""Labels as a reader found them, before images are located and boxes are checked."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from mmda.formats.problems import FileError, Problems

Folders = tuple[Path, ...]


@dataclass(slots=True)
class Entry:
    """One image that the labels mention."""

    name: str  # as the labels have it, with or without a suffix
    file: str  # the label file
    folders: Folders  # where the image may be, likeliest first
    size: tuple[int, int] | None = None  # width and height, if the labels state them
    spot: int | None = None  # see Draft.image_line
    id: str | None = None
    other_names: tuple[str, ...] = ()  # tried when no image has `name`
    labelled: bool = True  # False: it has no label file, and is taken to hold no objects


def _same(file: str, spot: int) -> int | None:
    return spot


@dataclass
class Draft:
    """Boxes are kept in flat columns, so that a million of them are checked by a few array operations."""

    entries: list[Entry] = field(default_factory=list)
    classes: list[str] | None = None  # when the format declares them
    category_ids: dict[str, str] = field(default_factory=dict)
    normalised: bool = False  # boxes are fractions of the image
    backgrounds: bool = False  # the image folders' other images belong to the set too
    no_images: FileError | None = None  # a better message for when no image folder is found
    # A spot is whatever the reader needs to find a line. JSON and XML work lines out only for a problem.
    image_line: Callable[[str, int], int | None] = _same
    box_line: Callable[[str, int], int | None] = _same

    owners: list[int] = field(default_factory=list)  # an index into entries
    names: list[str | None] = field(default_factory=list)  # None: ignored for every class
    corners: array = field(default_factory=lambda: array("d"))
    crowd: list[bool] = field(default_factory=list)
    spots: array = field(default_factory=lambda: array("q"))

    def add_image(self, entry: Entry) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1

    def add_box(self, owner: int, name: str | None, corners: Iterable[float], spot: int, crowd: bool = False) -> None:
        self.owners.append(owner)
        self.names.append(name)
        self.corners.extend(corners)
        self.crowd.append(crowd or not name)
        self.spots.append(spot)

    def image_error(self, problems: Problems, entry: Entry, reason: str) -> None:
        line = None if entry.spot is None else self.image_line(entry.file, entry.spot)
        problems.error(entry.file, reason, line)

    def box_place(self, box: int) -> tuple[str, int | None]:
        file = self.entries[self.owners[box]].file
        return file, self.box_line(file, self.spots[box])


Splits = dict[str, Callable[[Problems], Draft]]  # what a reader offers: each split, not yet read
