"""Reading, listing and writing files, within the limits."""

import os
import re
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mmda.formats import limits
from mmda.formats.problems import FileError

StrPath = str | os.PathLike[str]

_LITTER = (".", "__MACOSX", "@eaDir")  # hidden files, and what macOS archives and Synology drives add
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a spreadsheet's, which is no comment


def absolute(path: StrPath) -> Path:
    """An absolute path that keeps its symbolic links, as a label folder's neighbours are found by name."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def common_prefix(folders: Collection[str]) -> str:
    """The deepest folder that holds them all, with its final slash, or "" if there are none."""
    return os.path.join(os.path.commonpath(list(folders)), "") if folders else ""


def read_bytes(path: StrPath, limit: int) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise FileError(path, f"is larger than the limit of {limit // limits.MB} MB")
            return file.read()
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from None


def peek(path: StrPath, size: int = 1 << 16, *, end: bool = False) -> bytes:
    """A file's start or end, to tell its format by. Without zero bytes, so that UTF-16 is recognised too."""
    with suppress(OSError), open(path, "rb") as file:
        if end:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read(size).replace(b"\0", b"")
    return b""


def read_text(path: StrPath, limit: int) -> str:
    data = read_bytes(path, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileError(path, "is not UTF-8 text; save it as UTF-8", line) from None


def read_lines(path: StrPath, limit: int) -> list[tuple[int, str]]:
    """The numbered lines of a text file, stripped, without blank lines and # comments."""
    lines = enumerate(map(str.strip, read_text(path, limit).splitlines()), 1)
    return [(number, line) for number, line in lines if line and (line[0] != "#" or _CELL_ERROR.match(line))]


def scan(folder: StrPath, skipped: dict[str, str] | None = None) -> list[os.DirEntry[str]]:
    """A folder's visible entries, sorted by name. `skipped` takes each other one's path, with the reason."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        raise FileError(folder, f"cannot be listed: {error.strerror}") from None
    if skipped is not None:
        skipped.update((entry.path, "hidden") for entry in entries if entry.name.startswith(_LITTER))
    return [entry for entry in entries if not entry.name.startswith(_LITTER)]


def any_case(path: Path) -> Path:
    """The path as it is spelt on disk. Configs written on Windows and macOS need not get the case right."""
    if os.path.exists(path) or not path.name:
        return path
    parent = any_case(path.parent)
    with suppress(FileError):
        for entry in scan(parent):
            if entry.name.casefold() == path.name.casefold():
                return Path(entry.path)
    return parent / path.name


def walk(folder: StrPath, skipped: dict[str, str] | None = None) -> list[str]:
    """The visible files below a folder, relative to it. A folder that several links reach is listed once."""
    seen: set[str] = set()
    skipped = {} if skipped is None else skipped

    def below(current: StrPath, prefix: str, depth: int) -> Iterator[str]:
        if (real := os.path.realpath(current)) in seen:
            skipped[os.fspath(current)] = "a second link to a folder"
            return
        seen.add(real)
        if depth > limits.FOLDER_DEPTH:
            raise FileError(current, f"is nested deeper than the limit of {limits.FOLDER_DEPTH} folders")
        for entry in scan(current, skipped):
            if entry.is_dir():
                yield from below(entry.path, f"{prefix}{entry.name}/", depth + 1)
            elif entry.is_file() or not os.path.exists(entry.path):  # a broken link is reported; a pipe hangs
                yield prefix + entry.name
            else:
                skipped[entry.path] = "not a plain file"

    return list(below(folder, "", 0))


@contextmanager
def replacing(path: Path, *, sole_writer: bool = False) -> Iterator[IO[bytes]]:
    """Readers see the old file or the whole new one, also after a power cut.

    A sole writer reuses its partial file's name, so that kills leave no pile of them.
    """
    partial = path.with_name(f".{path.name}.{'partial' if sole_writer else uuid.uuid4().hex}")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        stream.write(data)
