"""Telling mmda's files from someone else's of the same name, which are never replaced."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from mmda.errors import InputError
from mmda.runs.names import IDENTITY

CONFIG_HEADER = "# Written by mmda. To repeat the run: mmda train config.py --work-dir NEW_FOLDER\n"
# How each kind of file opens.
_OPENINGS = {
    "config": re.escape(CONFIG_HEADER),
    "results": r'\{\s*"format_version": \d+,\s*"name": ',
    "evidence": r'\{\s*"format_version": \d+,\s*"gallery": ',
    "predictions": r'\{"info":\{"description":"mmda predictions"',
    "report": r"\s*<!doctype html>.*?<title>mmda report</title>",
    "table": r"(\| )?method(,| \| )target(,| \| )runs(,| \| )seeds",
}
_OURS = re.compile("|".join(f"(?:{opening})" for opening in _OPENINGS.values()).encode(), re.DOTALL)


def is_foreign(path: Path) -> bool:
    if not path.is_file():
        return path.exists()
    if path.name == IDENTITY:
        return not _is_identity(path)
    with path.open("rb") as stream:
        return not _OURS.match(stream.read(1024))


def _is_identity(path: Path) -> bool:
    """It opens with the model's settings, in the config's order."""
    try:
        return {"model", "train_dataloader", "seed", "ranks"} <= json.loads(path.read_bytes()).keys()
    except (ValueError, AttributeError):
        return False


def refuse_foreign(paths: Iterable[Path]) -> None:
    for path in filter(is_foreign, paths):
        raise InputError(f"{path} exists, and mmda did not write it. Move it, or choose another place to write to.")


def digest(path: Path) -> str:
    """Of a file's bytes, or "" for anything that cannot be read as one."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Receipt(NamedTuple):
    """A hidden list of the label files and images that mmda wrote into a folder, with their digests.

    Other tools' formats have no place for a mark, and a mark would outlast a correction.
    """

    path: Path

    @classmethod
    def of(cls, folder: Path, format: str) -> "Receipt":
        return cls(folder / f".mmda-{format}.files")

    @classmethod
    def at(cls, path: str) -> "Receipt | None":
        return cls(Path(path)) if re.fullmatch(r"\.mmda-.+\.files", os.path.basename(path)) else None

    @classmethod
    def all_in(cls, folder: Path) -> list["Receipt"]:
        return [cls(path) for path in folder.glob(".mmda-*.files")]

    @property
    def with_images(self) -> bool:
        return next(self._lines(), "") == "with images"

    def files(self) -> Iterator[tuple[str, str]]:
        """Each one's path in the folder, and its digest."""
        for line in self._lines():
            if match := re.fullmatch(r"([0-9a-f]{64}) (\S+)", line):
                yield unquote(match[2]), match[1]

    def write(self, root: Path, files: Iterable[Path], *, with_images: bool) -> None:
        with self.path.open("w", encoding="ascii") as stream:
            stream.write("with images\n" if with_images else "labels only\n")
            stream.writelines(f"{digest(file)} {quote(file.relative_to(root).as_posix())}\n" for file in files)

    def _lines(self) -> Iterator[str]:
        if self.path.is_file() and os.access(self.path, os.R_OK):
            with self.path.open(encoding="ascii", errors="replace") as stream:
                yield from map(str.strip, stream)
