"""Naming the files of the formats that have one an image."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import PurePath

from mmda.errors import InputError
from mmda.formats.images import is_image
from mmda.formats.writers.disk_dict import DiskDict
from mmda.formats.writers.job import Item, Job


def write_each(job: Job, items: Iterable[Item], folder: str, suffix: str, text_of: Callable[[Item], str]) -> None:
    """`x/a.jpg` gets `x/a.txt`. If there is an `x/a.png` too, they get `x/a.jpg.txt` and `x/a.png.txt`."""

    def unused(stem: str, item: Item) -> str:
        if (job.stage / (file := f"{folder}/{stem}{suffix}")).exists():
            raise InputError(f"The labels of {item.name!r} and of another image would both be {file}. Rename one.")
        return file

    (job.stage / folder).mkdir(parents=True, exist_ok=True)
    with closing(DiskDict()) as owners:  # a stem -> the image whose file has it, or "" once it is shared
        for item in items:
            name = inside(item.name)
            stem = _stem(name)
            other = owners.get(stem.casefold())
            if other:
                os.rename(job.stage / f"{folder}/{_stem(other)}{suffix}", job.stage / unused(other, item))
            owners[stem.casefold()] = name if other is None else ""
            job.save(unused(stem if other is None else name, item), text_of(item))


def inside(name: str) -> str:
    """A relative path that neither leaves its folder nor is hidden."""
    path = PurePath(name)
    parts = ["_" if part == path.anchor else f"_{part}" if part.startswith(".") else part for part in path.parts]
    return "/".join(parts) or "_"


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if is_image(name) else name  # a page or a frame keeps its number
