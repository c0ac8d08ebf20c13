"""What the user asked to read, and which of its files have been dealt with."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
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
    with_boxes: bool = True  # False: the labels only say which images to read
    partial: bool = False  # an image with no label file is not known to be empty
    whole_videos: bool = False  # True: a video is not sampled, but listed as one unopened image of 0x0

    used: set[str] = field(default_factory=set)
    left_out: dict[str, str] = field(default_factory=dict)  # path -> the reason

    @classmethod
    def of(
        cls,
        path: StrPath,
        images: StrPath | None = None,
        where: Where | None = None,
        fog: Fog = None,
        format: str | None = None,
    ) -> "Source":
        return cls(absolute(path), None if images is None else absolute(images), where, fog, format)

    @cached_property
    def root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def prefix(self) -> str:
        return os.path.join(self.root, "")

    @cached_property
    def all_files(self) -> list[str]:
        """The path of the file itself, or of every visible file below the folder."""
        if not self.path.is_dir():
            return [str(self.path)]
        return [self.prefix + name for name in walk(self.path, self.left_out)]

    def widen(self, folder: Path) -> None:
        """Take the folder that a config stands for."""
        self.path = folder
        for cached in ("root", "prefix", "all_files"):
            self.__dict__.pop(cached, None)

    def files(self, *suffixes: str) -> list[str]:
        return [file for file in self.all_files if file.lower().endswith(suffixes)]
