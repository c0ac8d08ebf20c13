"""Matching the image names that one tool wrote to those that another has."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from mmda.formats.images import is_image

_Key = tuple[str, ...]
_MOST = 8  # matches that are returned


def _plain(name: str) -> str:
    """Without what differs between computers and exports: percent-encoding, accent form, case and slashes."""
    return unicodedata.normalize("NFC", unquote(name)).casefold().replace("\\", "/")


def _key(name: str) -> _Key:
    return tuple(part for part in name.split("/") if part not in ("", ".")) if "/" in name else (name,)


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if is_image(name) else name


class NameIndex:
    """Two names match when one path ends with the other, so `a/1.jpg` never stands in for `b/1.jpg`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[_Key, list[str]] = defaultdict(list)
        self._tails: dict[_Key, list[str]] = defaultdict(list)
        for name in names:
            key = _key(_stem(_plain(name)))
            self._whole[key].append(name)
            for start in range(1, len(key)):
                self._tails[key[start:]].append(name)

    def find(self, name: str, *, bare: bool = False) -> list[str]:
        """The closest matches, at most a few. More than one means that the name is ambiguous.

        A `bare` name has lost its suffix, so `b.jpg` is first of all `b.jpg.jpg`.
        """
        plain = _plain(name)
        first, second = (plain, _stem(plain)) if bare else (_stem(plain), plain)
        found = self._find(_key(first)) or (self._find(_key(second)) if second != first else [])
        if 1 < len(found) <= _MOST:
            file = name.replace("\\", "/").rpartition("/")[2]
            for spell in (str, _stem, _plain):
                wanted = _plain(file) if spell is _plain else file
                found = [other for other in found if spell(other.rpartition("/")[2]) == wanted] or found
        return found[:_MOST]

    def _find(self, key: _Key) -> list[str]:
        found = self._whole.get(key) or self._tails.get(key)
        for start in range(1, len(key)):
            found = found or self._whole.get(key[start:])
        return found or []
