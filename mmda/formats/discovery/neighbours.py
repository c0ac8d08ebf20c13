"""The folders that can go with a label's: those near it whose path says nothing that its own does not.

`labels/train` reaches `images/train` and `images`, and never `images/val`. So the search stays small, wherever the
set lies, and needs no list of tools' layouts.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mmda.formats.discovery.words import IMAGE_WORD, LABEL_WORD, Words, has_role, place, runs, without, words
from mmda.formats.files import scan
from mmda.formats.problems import FileError

_LEVELS = 4  # how far above a folder its role can be named, as in labels/100k/val
_ROLE_FOLDERS = 3  # in one path, as in data/images/100k


class Neighbours:
    """Leads from labels to images. With `toward=LABEL_WORD`, it leads from images to labels."""

    def __init__(self, toward: re.Pattern[str] = IMAGE_WORD) -> None:
        self._toward, self._away = toward, LABEL_WORD if toward is IMAGE_WORD else IMAGE_WORD
        self._children: dict[str, dict[Words, list[str]]] = {}

    def of(self, folder: str, stem: str = "", *, inside: int = 0) -> dict[str, int]:
        """Each neighbour, nearest first, with how many words of the path it leaves unsaid.

        `stem` is a file's name in `folder`, which lies `inside` levels below the path that the user gave.
        """
        parts = Path(folder).parts
        roles = [n for n in range(1, min(len(parts), _LEVELS + 1)) if has_role(self._away, parts[-n])]
        reach = max(1, inside, *roles[:1])
        while reach + 1 in roles:  # annotations/yolo
            reach += 1
        found: dict[str, int] = {}
        for up in range(min(reach + 2, len(parts))):
            left = parts[len(parts) - up :]
            base = os.path.join(*parts[: len(parts) - up])
            trail = [said for name in left for said in (words(name), place(name))] + runs(stem)
            to_say = sum(len(place(name)) for name in (*left, stem) if name)
            for path, said in self._below(base, trail, _ROLE_FOLDERS, os.path.join(base, *left[:1])):
                if up <= reach or said:  # one level further, only a folder that the path names
                    found.setdefault(path, to_say - said)
        return found

    def _below(self, folder: str, trail: list[Words], roles: int, own: str = "") -> Iterator[tuple[str, int]]:
        """The folder, and those below it that follow the trail in its order, with how many words each says."""
        yield folder, 0
        children = self._list(folder)
        steps = [(child, trail, roles - 1) for child in children.get((), ())] if roles else []
        for index, said in enumerate(trail):
            if said and said not in trail[:index]:
                steps += [(child, trail[index + 1 :], roles) for child in children.get(said, ())]
        for child, rest, roles_left in steps:
            if child != own:
                weight = len(place(os.path.basename(child)))
                yield from ((path, said + weight) for path, said in self._below(child, rest, roles_left))

    def _list(self, folder: str) -> dict[Words, list[str]]:
        """Subfolders by what their names say. Those of the role alone are under (), with `images` or `labels` first."""
        if folder not in self._children:
            children = self._children[folder] = defaultdict(list)
            with suppress(FileError):
                folders = [entry for entry in scan(folder) if entry.is_dir()]
                for entry in sorted(folders, key=lambda entry: "image" not in entry.name.lower()):
                    for said in {words(entry.name), without(self._toward, entry.name)}:
                        children[said].append(entry.path)
        return self._children[folder]
