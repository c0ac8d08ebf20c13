"""Names in a table. An apostrophe keeps a spreadsheet from taking one for a formula, a number, a date or a truth."""

import re

# A name that has the apostrophes already gets one more, so that every name is read back.
_NOT_TEXT = re.compile(r"'*(?:[-=+@#\s].*|[\d.($][-+\d\s.,:/%e)]*|true|false)", re.IGNORECASE | re.DOTALL)


def guarded(name: str) -> str:
    return f"'{name}" if _NOT_TEXT.fullmatch(name) else name


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.fullmatch(cell) else cell
