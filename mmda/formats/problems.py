"""What is wrong with a user's files: raised at once when training, listed in full by `check`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from typing import Any

from mmda.errors import InputError


class FileError(InputError):
    """A problem at a known place."""

    def __init__(self, file: str | PathLike[str], reason: str, line: int | None = None) -> None:
        super().__init__(file, reason, line)  # so that it survives pickling by a loader's worker
        self.file, self.reason, self.line = str(file), reason, line

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.reason}"


class Problems:
    """Takes the readers' findings. Unless it collects, it raises the first error, and keeps one warning a kind."""

    def __init__(self, *, collect: bool = False) -> None:
        self.collect = collect
        self.found: list[dict[str, Any]] = []

    def error(self, file: str, reason: str, line: int | None = None) -> None:
        if not self.collect:
            raise FileError(file, reason, line) from None
        self.found.append({"severity": "error", "file": file, "line": line, "message": reason})

    def warn(self, file: str, reason: str, line: int | None = None) -> None:
        self.found.append({"severity": "warning", "file": file, "line": line, "message": reason})

    def warn_of_each[T](self, items: Sequence[T], describe: Callable[[T], tuple[str, str, int | None]]) -> None:
        """`describe` gives an item's file, reason and line."""
        for file, reason, line in map(describe, items if self.collect else items[:1]):
            more = "" if self.collect or len(items) == 1 else f" (and {len(items) - 1} more like it)"
            self.warn(file, reason + more, line)

    def lines(self) -> list[str]:
        return [str(FileError(problem["file"], problem["message"], problem["line"])) for problem in self.found]

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Note a FileError and go on after the block."""
        try:
            yield
        except FileError as error:
            self.error(error.file, error.reason, error.line)


def listed(names: Iterable[str], most: int = 100) -> str:
    """Names for a message."""
    shown = list(islice(names, most + 1))
    return ", ".join([*shown[:most], "..."] if len(shown) > most else shown) or "none"
