"""Which columns of a table hold the image, the class and the box."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from mmda.formats.images import is_image
from mmda.formats.readers.text_rows import is_number

_HEADER_WITHIN = 20  # rows, as a title can lie above it
# Names are in lower case with no punctuation, likeliest first.
_ROLES = {
    "image": "filename imagefilename imagepath filepath imgpath path imagename imgname imagefile file fname image img "
    "imageid imgid imageurl frame",
    "class": "classname labelname categoryname label labels class classes category annotationtag objectname name "
    "objectclass objecttype type classid categoryid labelid cls regionattributes",
    "score": "score confidence conf probability prob confidencescore detectionscore detectionconfidence",
    "crowd": "iscrowd isgroupof difficult ignore",
    "split": "split subset set",
    "angle": "rotation angle",
}
_SIZES = ("w h", "width height")
_BOXES = {
    "points": ["x1 y1 x2 y2 x3 y3 x4 y4"],
    "corners": [
        "xmin ymin xmax ymax",
        "minx miny maxx maxy",
        "x0 y0 x1 y1",
        "x1 y1 x2 y2",
        "xtl ytl xbr ybr",
        "left top right bottom",
    ],
    "centre": [
        f"{centre} {size}"
        for centre in ("xcenter ycenter", "centerx centery", "xcentre ycentre", "centrex centrey", "cx cy", "xc yc")
        for size in _SIZES
    ],
    "origin": [f"{at} {size}" for at in ("xmin ymin", "x1 y1", "left top", "colx rowy") for size in _SIZES],
    "xy": [f"x y {size}" for size in _SIZES],  # the top left corner in pixels, and anyone's guess in fractions
    "via": ["regionshapeattributes"],
    "list": ["bbox", "box"],
}
_IMAGE_SIZES = ("imagewidth imageheight", "imgwidth imgheight", "imgw imgh", "width height")


@dataclass
class Columns:
    delimiter: str
    header: int  # how many rows come before the boxes
    form: str  # a key of _BOXES
    box: Sequence[int]
    roles: dict[str, int]
    size: Sequence[int] = ()
    unknown: list[str] = field(default_factory=list)


def rows_of(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's stripped cells, with the line that it ends on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def find_columns(text: str) -> Columns | None:
    """By the header. The separator is whichever gives one."""
    for find in (_by_header, _by_position):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                for number, (_, row) in enumerate(islice(rows_of(text[: 1 << 16], delimiter), _HEADER_WITHIN)):
                    if columns := find(row, delimiter, number):
                        return columns
    return None


def _by_header(row: list[str], delimiter: str, number: int) -> Columns | None:
    names = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()) for cell in row]
    # A box's own bbox_width comes before the image's width.
    short = {re.sub(r"^(bounding|bnd|b)?box(?=.)", "", name): i for i, name in enumerate(names) if "box" in name}
    index = {name: i for i, name in reversed(list(enumerate(names)))}
    either = index | short

    def find(choices: Sequence[str], among: dict[str, int]) -> list[int]:
        return next(([among[n] for n in own.split()] for own in choices if set(own.split()) <= among.keys()), [])

    roles = {role: found[0] for role, choices in _ROLES.items() if (found := find(choices.split(), index))}
    if "image" not in roles and "name" in index:
        roles["image"] = index.pop("name")
        roles.pop("class", None)
        roles |= {"class": found[0]} if (found := find(_ROLES["class"].split(), index)) else {}
    for form, choices in _BOXES.items() if "image" in roles else ():
        if box := find(choices, either):
            size = find(_IMAGE_SIZES, {name: i for name, i in index.items() if i not in box})
            taken = {*box, *size, *roles.values()}
            unknown = [row[i] for i, name in enumerate(names) if i not in taken and name not in ("", "id", "unnamed0")]
            return Columns(delimiter, number + 1, form, box, roles, size, unknown)
    return None


def _by_position(row: list[str], delimiter: str, number: int) -> Columns | None:
    """The tables that have no header: Keras RetinaNet's, which SKU-110K extends, and makesense.ai's."""
    row = row[:-1] if len(row) in (7, 9) and not row[-1] else row
    # One damaged cell is named when its row is read.
    if number or len(row) not in (6, 8) or not (sum(map(is_number, row[1:5])) > 2 or not any(row[1:])):
        return None
    size = (6, 7) if len(row) == 8 else ()
    if is_image(row[0]):
        return Columns(delimiter, 0, "corners", range(1, 5), {"image": 0, "class": 5}, size)
    if is_image(row[5]) and size:
        return Columns(delimiter, 0, "origin", range(1, 5), {"class": 0, "image": 5}, size)
    return None
