"""Photos that two sets share."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable

from mmda.formats import limits
from mmda.formats.files import read_bytes
from mmda.formats.progress import progress
from mmda.formats.records import LabelSet

_Group = tuple[list[str], list[str]]  # files of each set that no test has told apart yet


def shared_photos(a: LabelSet, b: LabelSet) -> list[tuple[str, str]]:
    """Each file of `b` with the same bytes as one of `a`, as (path in a, path in b)."""
    groups = [([i.path for i in a.images if i.path], [i.path for i in b.images if i.path])]
    for key in (os.path.getsize, _middle, _digest):  # cheapest first
        groups = _refine(groups, key)
    return sorted((ours[0], path) for ours, theirs in groups for path in theirs)


def _refine(groups: list[_Group], key: Callable[[str], Hashable]) -> list[_Group]:
    files = [(n, side, path) for n, group in enumerate(groups) for side in (0, 1) for path in group[side]]
    finer: dict[Hashable, _Group] = defaultdict(lambda: ([], []))
    for n, side, path in progress(files, "Comparing photos"):
        finer[n, key(path)][side].append(path)
    return [group for group in finer.values() if all(group)]


def _middle(path: str) -> int:
    """Uncompressed images all have one size, and one header."""
    with open(path, "rb") as file:
        file.seek(os.path.getsize(path) // 2)
        return hash(file.read(4096))


def _digest(path: str) -> bytes:
    return hashlib.sha256(read_bytes(path, limits.IMAGE_BYTES)).digest()
