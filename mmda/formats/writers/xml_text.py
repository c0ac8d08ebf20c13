"""XML elements, and their text."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mmda.errors import InputError

DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # even as character references


def element(tag: str, /, *children: Element, **attributes: object) -> Element:
    made = Element(tag, {key: _checked(value) for key, value in attributes.items()})
    made.extend(children)
    return made


def fields(**texts: object) -> list[Element]:
    """An element for each that is not None."""
    made = {Element(tag): text for tag, text in texts.items() if text is not None}
    for field, text in made.items():
        field.text = _checked(text)
    return list(made)


def to_text(root: Element, level: int = 0) -> str:
    ElementTree.indent(root, level=level)
    text = ElementTree.tostring(root, encoding="unicode").replace("\r", "&#13;")  # or it is read as a line feed
    return f"{'  ' * level}{text}\n"


def _checked(value: object) -> str:
    if _FORBIDDEN.search(text := str(value)):
        raise InputError(f"XML cannot hold the control character in {text!r}. Rename it, or choose another --format.")
    return text
