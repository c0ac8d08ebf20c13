"""Telling the splits of a tree apart, and picking one."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PurePath

from mmda.formats.discovery.words import SPLIT_SPELLINGS, place
from mmda.formats.problems import FileError, listed

Choice = str | Sequence[str | None] | None  # a split, or the first of several that is there

STRAYS = "other"  # the split of whatever lies beside the named splits
SPLITS = ("train", "val", "test", "trainval")
_WORD = re.compile(r"(?<![a-z])(trainval|train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?![a-z])")
_HELD_OUT = re.compile(r"(?<![a-z])(eval|dev(?![a-z])|h[oe]ld.?out)", re.IGNORECASE)


def canonical(split: str) -> str:
    return SPLIT_SPELLINGS.get(split.lower(), split.lower())


@lru_cache(maxsize=1024)
def split_in(path: str) -> str:
    """The last split word in a path, as in `instances_train2017` and in `train_station`, or ""."""
    words = _WORD.findall(path.lower())
    return canonical(words[-1]) if words else ""


def split_of(path: str | PurePath) -> str:
    """The split word at a path's end. Folders further up are not the data set's."""
    return split_in("/".join(PurePath(path).parts[-2:]))


@lru_cache(maxsize=1024)
def plain_split(path: str) -> str:
    """The split of the last folder that says nothing else, as `valid`, `train2017` and `test_images` do, or ""."""
    for name in reversed(path.replace(os.sep, "/").split("/")):
        said = [word for word in place(name) if not word.isdecimal() and word not in ("set", "dataset", "split", "obj")]
        if len(said) == 1 and said[0] in SPLITS:
            return said[0]
    return ""


def by_split[T](items: Iterable[T], folder_of: Callable[[T], str]) -> dict[str, list[T]]:
    """Group items by the split that their folders, relative to the set, name. It is "" if none does."""
    pairs = [(folder_of(item), item) for item in items]
    names = _name_splits(list(dict.fromkeys(folder for folder, _ in pairs)))
    groups = defaultdict(list)
    for folder, item in pairs:
        groups[names[folder]].append(item)
    return {name or (STRAYS if len(groups) > 1 else ""): members for name, members in groups.items()}


def _name_splits(folders: list[str]) -> dict[str, str]:
    """`city_train` is a split and `train_station` a place. Only the other folders tell which is which."""
    wordy = [folder for folder in folders if split_in(folder) and not plain_split(folder)]
    twins = len({_WORD.sub("", folder.lower()) for folder in wordy}) < len(wordy)  # city_train and city_val
    plain = {folder: plain_split(folder) for folder in folders}
    said = {plain[folder] or split_in(folder) for folder in folders} - {""}
    trusted = twins or all(map(split_in, folders)) or (len(said) > 1 and ("val" in said or any(plain.values())))
    names = {folder: plain[folder] or (split_in(folder) if trusted else "") for folder in folders}
    outer = {folder: next(filter(None, map(plain_split, re.split(r"[/\\]", folder))), "") for folder in folders}
    if "train" in outer.values():  # beside train/bus, val/train is a class's folder
        names |= {f: split for f, split in outer.items() if split in ("val", "test") and names[f] == "train"}
    others = [folder for folder, name in names.items() if not name]
    if set(names.values()) == {"train", ""} and len(others) > 1 and not any(map(_HELD_OUT.search, others)):
        return dict.fromkeys(folders, "")  # bus, car and train
    return names


def pick_split(path: Path, available: Collection[str], split: Choice, default: str | None) -> str:
    """The named split, else the only one, else the default. Splits are never mixed."""
    if split is not None and not isinstance(split, str):
        there = set(map(canonical, available))
        split = next((name for name in split if name is None or canonical(name) in there), "/".join(map(str, split)))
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
