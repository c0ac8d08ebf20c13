"""What a format's writer declares, and what it is given."""

from pathlib import Path
from typing import NamedTuple, TextIO


class Layout(NamedTuple):
    """Paths inside the output folder."""

    labels: str  # the file or folder to give to a tool
    images: str  # the folder of the images, if they are written
    others: tuple[str, ...] = ()  # the format's other files and folders


class Box(NamedTuple):
    label: int
    name: str
    corners: list[float]  # x1, y1, x2, y2 in pixels, inside the image
    score: float | None


class Item(NamedTuple):
    name: str  # of the image, as the labels are to give it
    path: str  # of the original
    width: int
    height: int
    boxes: list[Box]


class Job(NamedTuple):
    folder: Path  # where the files end up
    stage: Path  # where they are written
    classes: list[str]
    with_images: bool

    def create(self, name: str) -> TextIO:
        path = self.stage / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("x", encoding="utf-8", newline="")

    def save(self, name: str, text: str) -> None:
        with self.create(name) as stream:
            stream.write(text)
