"""Labels as a reader found them, before images are located and boxes are checked."""

import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mmda.formats.problems import FileError, Problems
from mmda.formats.progress import progress


@dataclass(slots=True)
class Entry:
    """One image that the labels mention, or that a folder holds."""

    name: str  # as the labels have it, with or without a suffix
    file: str  # the label file
    anchor: str = ""  # the image is looked for near this: a whole set's file, or a label folder with its final slash
    size: tuple[int, int] | None = None  # width and height, if the labels state them
    spot: int | None = None  # see Draft.image_line
    id: str | None = None
    stated: str = ""  # the name inside one image's label file, tried when the file's own name finds no image
    labelled: bool = True  # False: no label file mentions it
    folder: str = ""  # the image folder, once it is known
    path: str = ""  # the image, once it is found
    rivals: Sequence[str] = ()  # the images that its name fits, if there are several


def _same(file: str, spot: int) -> int | None:
    return spot


@dataclass
class Draft:
    """Boxes are kept in flat columns, so that a million of them are checked by a few array operations."""

    with_boxes: bool = True  # False: a reader does not look at them
    entries: list[Entry] = field(default_factory=list)
    classes: list[str] | None = None  # when the format declares them
    category_ids: dict[str, str] = field(default_factory=dict)
    whole_videos: bool = False  # as in Source
    normalised: bool = False  # boxes are fractions of the image
    keep_repeats: bool = False  # True: a box that equals another is only warned of
    no_images: FileError | None = None  # a better message for when no image folder is found
    # A spot is whatever the reader needs to find a line. JSON and XML work lines out only for a problem.
    image_line: Callable[[str, int], int | None] = _same
    box_line: Callable[[str, int], int | None] = _same

    owners: list[int] = field(default_factory=list)  # an index into entries
    names: list[str | None] = field(default_factory=list)  # None: ignored for every class
    corners: array = field(default_factory=lambda: array("d"))
    crowd: list[bool] = field(default_factory=list)
    scores: array = field(default_factory=lambda: array("d"))
    spots: array = field(default_factory=lambda: array("q"))
    boxless: list[tuple[int, int]] = field(default_factory=list)  # the owner and spot of each point, line or tag

    def add_image(self, entry: Entry) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1

    def add_box(
        self,
        owner: int,
        name: str | None,
        corners: Iterable[float],
        spot: int,
        crowd: bool = False,
        score: float = math.nan,
    ) -> None:
        self.owners.append(owner)
        self.names.append(name)
        self.corners.extend(corners)
        self.crowd.append(crowd or not name)
        self.scores.append(score)
        self.spots.append(spot)

    def add_files(
        self, entries: list[Entry], read: Callable[["Draft", int, Problems], None], problems: Problems
    ) -> None:
        """Add images that have a label file each. `read` takes an image's index, and adds its boxes."""
        for entry in progress(entries, "Reading labels"):
            owner = self.add_image(entry)
            if entry.labelled:
                with problems.caught():
                    read(self, owner, problems)

    def image_error(self, problems: Problems, entry: Entry, reason: str) -> None:
        line = None if entry.spot is None else self.image_line(entry.file, entry.spot)
        problems.error(entry.file, reason, line)

    def box_place(self, box: int) -> tuple[str, int | None]:
        file = self.entries[self.owners[box]].file
        return file, self.box_line(file, self.spots[box])


class Split(NamedTuple):
    """A split that has been found, and not yet read."""

    read: Callable[[Problems], Draft]
    files: Sequence[str] = ()  # those that are known to be its own


Splits = dict[str, Split]
