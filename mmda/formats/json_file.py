"""JSON read into typed items, with the line of any item on request."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from mmda.formats import limits
from mmda.formats.files import StrPath, read_bytes
from mmda.formats.problems import FileError, Problems

# Each starts with its word, which makes the search fast.
_NOT_FINITE = [re.compile(rb"%s(?<=[\[,:\s]%s)(?=\s*[,\]}])" % (w, w)) for w in (b"NaN", b"-Infinity", b"Infinity")]


class JsonFile:
    """An object whose values are lists, or one list, whose key is then ""."""

    def __init__(self, path: StrPath) -> None:
        self.path = str(path)
        self._data = read_bytes(path, limits.JSON_BYTES).removeprefix(codecs.BOM_UTF8)
        for word in _NOT_FINITE:  # Python writes them, and JSON has only null
            self._data = word.sub(b"null", self._data)
        self._lines: dict[str, list[int]] = {}
        self.sections: dict[str, Any] = {"": self._data}
        if not re.match(rb"\s*\[", self._data):
            self.sections = self._decode(self._data, dict[str, msgspec.Raw], "the top level")

    def whole[T](self, kind: type[T]) -> T:
        return self._decode(self._data, kind, "the file")

    def value(self, key: str) -> Any:
        return self._decode(self.sections.get(key, b"null"), Any, f"'{key}'")

    def items[T](self, key: str, kind: type[T], problems: Problems) -> Iterator[tuple[int, T]]:
        """The numbered items of a list, which may be absent or null. Ill-formed ones are reported."""
        decoder = msgspec.json.Decoder(kind, strict=False)  # some tools write numbers as strings
        for index, raw in enumerate(self._raw_items(key)):
            try:
                item = decoder.decode(raw)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                problems.error(self.path, f"{key}[{index}]: {error}", self.line(key, index))
            else:
                yield index, item

    def line(self, key: str, index: int) -> int:
        if key not in self._lines:
            lines = self._lines[key] = []
            start = self._data.find(self.sections[key])
            line = self._data.count(b"\n", 0, start) + 1
            after = start
            for raw in self._raw_items(key):
                found = self._data.find(raw, after)
                line += self._data.count(b"\n", start, found)
                lines.append(line)
                start, after = found, found + len(raw)
        return self._lines[key][index]

    def _raw_items(self, key: str) -> list[Any]:
        return self._decode(self.sections.get(key, b"null"), list[msgspec.Raw] | None, f"'{key}'") or []

    def _decode(self, data: bytes, kind: Any, what: str) -> Any:
        try:
            return msgspec.json.decode(data, type=kind, strict=False)
        except RecursionError:
            raise FileError(self.path, "is nested too deeply") from None
        except msgspec.ValidationError as error:
            raise FileError(self.path, f"{what} is not as expected: {error}") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            byte = re.search(r"\(byte (\d+)\)", str(error))
            place = int(byte[1]) if byte else len(self._data)
            text = self._data[place : place + 20].decode(errors="replace").split("\n")[0]
            reason = f"is not valid UTF-8 JSON: {error}" + (f", at {text!r}" if text else "")
            raise FileError(self.path, reason, self._data.count(b"\n", 0, place) + 1) from None
