"""Looking an image up by name in one folder."""

import os
from contextlib import suppress
from functools import cached_property

from mmda.formats.discovery.names import NameIndex
from mmda.formats.files import scan, walk
from mmda.formats.images import is_image, is_video
from mmda.formats.problems import FileError


class ImageFolder:
    """Lists its subfolders only when asked to look below it. Names are relative to it."""

    def __init__(self, path: str, only: list[str] | None = None) -> None:
        """`only` limits it to some of the images below it."""
        self.path, self.prefix, self._only = path, os.path.join(path, ""), only

    @cached_property
    def own_images(self) -> dict[str, None]:
        return dict.fromkeys(name for name in self._own_files if not is_video(name))

    @cached_property
    def all_images(self) -> list[str]:
        return [name for name in self._all_files if not is_video(name)]

    @cached_property
    def _own_files(self) -> dict[str, None]:
        if self._only is not None:
            return dict.fromkeys(name for name in self._only if "/" not in name)
        with suppress(FileError):  # a neighbour may be someone else's
            return dict.fromkeys(entry.name for entry in scan(self.path) if _can_be_named(entry.name))
        return {}

    @cached_property
    def _all_files(self) -> list[str]:
        return list(filter(_can_be_named, walk(self.path))) if self._only is None else self._only

    @cached_property
    def _own(self) -> NameIndex:
        return NameIndex(self._own_files)

    @cached_property
    def _below(self) -> NameIndex:
        return NameIndex(self._all_files)

    def exact(self, name: str) -> list[str]:
        if name in self._own_files:
            return [name]
        name = name.replace("\\", "/")
        if "/" in name and self._only is None and _can_be_named(name) and os.path.isfile(self.prefix + name):
            return [os.path.normpath(name).replace(os.sep, "/").lstrip("/")]
        return []

    def find_here(self, name: str, bare: bool) -> list[str]:
        return (not bare and self.exact(name)) or self._own.find(name, bare=bare)

    def find(self, name: str, bare: bool) -> list[str]:
        if "/" not in name and "\\" not in name:
            return self.find_here(name, bare) or self._below.find(name, bare=bare)
        return (not bare and self.exact(name)) or self._below.find(name, bare=bare)


def _can_be_named(name: str) -> bool:
    """Labels can name a video's frames, but the video is not one of the folder's images."""
    return is_image(name) or is_video(name)
