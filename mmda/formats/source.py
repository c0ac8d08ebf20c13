"""What the user asked to read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mmda.formats.files import StrPath, absolute, walk

Where = Mapping[str, str | list[str]]  # attribute -> the value, or values, to keep
Fog = float | str | None


@dataclass
class Source:
    path: Path
    images: Path | None = None
    where: Where | None = None
    fog: Fog = None
    format: str | None = None  # None: to be detected

    @classmethod
    def of(cls, path: StrPath, images: StrPath | None, where: Where | None, fog: Fog, format: str | None) -> "Source":
        return cls(absolute(path), None if images is None else absolute(images), where, fog, format)

    @cached_property
    def root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def all_files(self) -> list[str]:
        """The file itself, or every file below the folder, relative to `root`."""
        return walk(self.path) if self.path.is_dir() else [self.path.name]

    def files(self, *suffixes: str) -> list[str]:
        return [file for file in self.all_files if file.lower().endswith(suffixes)]

    def folders(self, suffix: str) -> dict[str, list[str]]:
        """The files with a suffix, by their folder."""
        groups = defaultdict(list)
        for file in self.files(suffix):
            groups[file.rpartition("/")[0]].append(file)
        return groups
