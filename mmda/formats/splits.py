"""Telling the splits of a tree apart, and picking one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from mmda.formats.problems import FileError, listed

_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_WORD = re.compile(r"(?<![a-z])(trainval|train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?![a-z])")


def canonical(split: str) -> str:
    return _SPELLINGS.get(split.lower(), split.lower())


@lru_cache(maxsize=1024)
def split_in(path: str) -> str:
    """The split that a path names last, as in `valid/labels` or `instances_train2017`, or ""."""
    words = _WORD.findall(path.lower())
    return canonical(words[-1]) if words else ""


def split_of(path: Path) -> str:
    """The split that a path's end names. Folders further up are not the data set's."""
    return split_in("/".join(path.parts[-2:]))


def by_split_folder(files: Iterable[str]) -> dict[str, list[str]]:
    """Group relative paths by the split that their folders name. Strays beside splits are "other"."""
    groups = defaultdict(list)
    for file in files:
        groups[split_in(file.rpartition("/")[0])].append(file)
    return {name or ("other" if len(groups) > 1 else ""): members for name, members in groups.items()}


def pick_split(path: Path, available: Collection[str], split: str | None, default: str | None) -> str:
    """The named split, else the only one, else the default. Splits are never mixed."""
    if split is None and len(available) == 1:
        return next(iter(available))
    wanted = canonical(split or default or "")
    if list(available) == [""] and wanted == split_of(path):
        return ""
    for name in available:
        if canonical(name) == wanted:
            return name
    has = f"its splits are: {listed(filter(None, available))}"
    if split is None:
        raise FileError(path, f"holds several splits, so name one or give its own path; {has}")
    raise FileError(path, f"has no split '{split}'; {has}")
