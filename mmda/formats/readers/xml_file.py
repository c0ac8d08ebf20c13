"""XML without entities, with the lines of its elements on request."""

from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree
from xml.parsers import expat

from mmda.formats.files import read_bytes
from mmda.formats.problems import FileError


@contextmanager
def xml_bytes(file: str, limit: int) -> Iterator[bytes]:
    """A failure to parse them inside the block names the file and the line."""
    data = read_bytes(file, limit)
    if b"<!ENTITY" in data.replace(b"\0", b""):  # also in UTF-16
        raise FileError(file, "defines XML entities, which are not read")
    try:
        yield data
    except FileError:
        raise
    except (ElementTree.ParseError, expat.ExpatError, ValueError, LookupError) as error:
        line = getattr(error, "position", [getattr(error, "lineno", None)])[0]
        raise FileError(file, f"is not valid XML: {error}", line) from None


def element_lines(file: str, tag: str, limit: int) -> list[int]:
    lines: list[int] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, _: lines.append(parser.CurrentLineNumber) if name == tag else None
    parser.Parse(read_bytes(file, limit), True)
    return lines
