"""Matching the image names that one tool wrote to those that another has."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from mmda.formats.files import is_image


def _key(name: str) -> tuple[str, ...]:
    """The parts of a path, without what differs between computers and exports: case, accent form, suffix."""
    name = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    if is_image(name):
        name = name.rpartition(".")[0]
    return tuple(part for part in name.split("/") if part not in ("", "."))


class NameIndex:
    """Two names match when one path ends with the other, so `a/1.jpg` never stands in for `b/1.jpg`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._tails: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            key = _key(name)
            self._whole[key].append(name)
            for start in range(1, len(key)):
                self._tails[key[start:]].append(name)

    def find(self, name: str) -> list[str]:
        """The closest matches, at most a few. More than one means that the name is ambiguous."""
        key = _key(name)
        found = self._whole.get(key) or self._tails.get(key)
        for start in range(1, len(key)):
            found = found or self._whole.get(key[start:])
        if not found or len(found) > 8:
            return (found or [])[:8]
        file = name.replace("\\", "/").rpartition("/")[2]
        return [other for other in found if other.rpartition("/")[2] == file] or found
