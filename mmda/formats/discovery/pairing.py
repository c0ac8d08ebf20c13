"""The one rule that pairs labels with images.

A label names its image: inside the file, or by the file's own name. All labels of one file or folder go with one
image folder: the neighbour that holds most of their images, and of equals the one whose path is most like theirs.
If no neighbour holds any, it is the one that has them in its subfolders.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from mmda.formats.discovery.image_folder import ImageFolder
from mmda.formats.discovery.neighbours import Neighbours
from mmda.formats.discovery.splits import plain_split, split_in
from mmda.formats.discovery.words import LABEL_WORD, Words, has_role, place, runs
from mmda.formats.draft import Draft, Entry
from mmda.formats.images import file_of
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.source import Source

_SAMPLE = 16  # names that choose a folder


class Pairing:
    def __init__(self, source: Source, only: Iterable[str] | None = None) -> None:
        """`only` are the images that a YOLO config lists. No other image folder is looked at then."""
        if source.images is not None and not source.images.is_dir():
            raise FileError(source.images, "is not a folder")
        self._source = source
        self._given = source.prefix if source.path.is_dir() else None
        self._neighbours = Neighbours()
        self._folders: dict[str, ImageFolder] = {}
        self._named = self.folder(str(source.images)) if source.images and only is None else None
        self._listed: ImageFolder | None = None
        self._listed_folders = None if only is None else {os.path.dirname(path) for path in only}
        if only and self._listed_folders:
            root = os.path.commonpath(list(self._listed_folders))
            self._listed = ImageFolder(root, [_relative(path, root) for path in only])

    def folder(self, path: str) -> ImageFolder:
        return self._folders.get(path) or self._folders.setdefault(path, ImageFolder(path))

    def pair(self, entries: list[Entry]) -> None:
        """Set the folder and the path of each entry that has an image, and is not paired yet."""
        groups = defaultdict(list)
        for entry in entries:
            if not entry.path:
                groups[entry.anchor, entry.folder].append(entry)
        for (anchor, known), members in groups.items():
            folder = self._named or (self.folder(known) if known else self._choose(anchor, members))
            for entry in members:
                self._pair(entry, folder)
                if not entry.path and not entry.rivals and self._listed:
                    self._pair(entry, self._listed, entry.folder)

    def locate(self, draft: Draft, problems: Problems, *, required: bool) -> None:
        """Pair a draft's entries, and report each that has no image, several, or one that is taken."""
        self.pair(draft.entries)
        owners: dict[str, Entry] = {}
        lost: set[str] = set()
        for entry in draft.entries:
            if entry.path:
                if (other := owners.setdefault(entry.path, entry)) is not entry:
                    reason = f"is labelled twice: also as '{other.name}' in {other.file}"
                    draft.image_error(problems, entry, f"image {_relative(entry.path, entry.folder)} {reason}")
                    entry.path = ""
            elif entry.rivals:
                draft.image_error(problems, entry, f"'{entry.name}' could be any of: {listed(entry.rivals)}")
            elif entry.size and not required:
                continue
            elif entry.folder:
                draft.image_error(problems, entry, f"image '{entry.name}' is not in {entry.folder}")
            elif entry.anchor not in lost:
                lost.add(entry.anchor)
                reason = f"its images, such as '{entry.name}', are not nearby; name their folder"
                error = draft.no_images or FileError(entry.file, f"{reason} (--images, --source-images)")
                problems.error(error.file, error.reason)

    def _choose(self, anchor: str, entries: list[Entry]) -> ImageFolder | None:
        if not anchor:
            return None
        sample = entries[:: max(1, len(entries) // _SAMPLE)]
        home, file = os.path.split(anchor)
        inside = _relative(anchor, self._given).count("/") if self._given and anchor.startswith(self._given) else 0
        unsaid = self._neighbours.of(home, os.path.splitext(file)[0], inside=inside)
        near = [self.folder(path) for path in unsaid if self._listed_folders is None or path in self._listed_folders]

        def best(folders: list[ImageFolder], holds: Callable[[ImageFolder, Entry], object]) -> ImageFolder | None:
            def rank(folder: ImageFolder) -> tuple[int, ...]:
                hits = sum(bool(holds(folder, entry)) for entry in sample)
                exact = sum(bool(folder.exact(entry.name)) for entry in sample) if hits and file else 0
                mirrors = not file and folder.path.count(os.sep) == home.count(os.sep)
                return hits, -unsaid[folder.path], exact, mirrors

            ranks = list(map(rank, folders))
            return folders[ranks.index(max(ranks))] if ranks and max(ranks)[0] else None

        def has_here(folder: ImageFolder, entry: Entry) -> bool:
            return any(folder.find_here(file, bare) for name, bare in _names(entry) for file in _files(name, bare))

        found = best(near, has_here)
        if found or self._listed_folders is not None:
            return found
        # A folder above the labels could be a whole disk, unless the user gave it.
        near = [
            f for f in near if not anchor.startswith(f.prefix) or (self._given and f.prefix.startswith(self._given))
        ]
        return best(near, self._find)

    def _pair(self, entry: Entry, folder: ImageFolder | None, otherwise: str | None = None) -> None:
        found = self._find(folder, entry) if folder else []
        if folder and found:
            entry.folder = folder.path
            entry.path, entry.rivals = (folder.prefix + found[0], ()) if len(found) == 1 else ("", found)
        elif not self._named and os.path.isabs(name := entry.stated or entry.name) and os.path.isfile(file_of(name)):
            entry.folder, entry.path = os.path.dirname(name), name
        else:
            entry.folder = otherwise if otherwise is not None else folder.path if folder else ""

    def _find(self, folder: ImageFolder, entry: Entry) -> list[str]:
        found: list[str] = []
        for name, bare in _names(entry):
            for file in _files(name, bare):
                if matches := [own + name[len(file) :] for own in self._matches(folder, entry.anchor, file, bare)]:
                    break
            found = ([match for match in matches if match in found] or found) if found else matches
            if len(found) == 1:
                break
        return found

    def _matches(self, folder: ImageFolder, anchor: str, name: str, bare: bool) -> list[str]:
        """A match that the name does not spell out must not lie in another place than the label."""
        chosen = folder is not self._named and folder is not self._listed
        if found := folder.find_here(name, bare) if bare and chosen else not bare and folder.exact(name):
            return found
        for longer in dict.fromkeys([_subfolders(anchor) + name, name] if bare else [name]):
            found = folder.find(longer, bare)
            if folder is not self._named and anchor:
                found = [m for m in found if not _contradict(anchor, os.path.dirname(folder.prefix + m))]
            if len(found) > 1 and anchor:
                shared = [_likeness(anchor, os.path.dirname(match) + "/") for match in found]
                found = [match for match, count in zip(found, shared, strict=True) if count == max(shared)]
            if found:
                return found
        return []


def difference(anchor: str, folder: str) -> int:
    """How many places only one of a label's path and an image folder's has."""
    ours, theirs = _fork(anchor, folder)
    return len(_places(ours) ^ _places(theirs))


def _likeness(anchor: str, folder: str) -> tuple[int, int]:
    """How many places two paths share, then how many words, as `train_labels` and `train_rgb` share only a word."""
    ours, theirs = _places(anchor), _places(folder)
    return len(ours & theirs), len(set().union(*ours) & set().union(*theirs))


def _names(entry: Entry) -> list[tuple[str, bool]]:
    """A label file's own name comes first, as the one inside goes stale when files are renamed."""
    own = entry.name, entry.anchor.endswith(os.sep)
    return [own, (entry.stated, False)] if entry.stated else [own]


def _files(name: str, bare: bool) -> list[str]:
    """The label file `a.mp4#7.txt` is for a saved `a.mp4#7.jpg`, or else for a frame of `a.mp4`."""
    return [name, file] if (file := file_of(name)) != name and bare else [file]


@lru_cache(maxsize=256)
def _subfolders(anchor: str) -> str:
    """What an image's path should end with, in a tree that mirrors a label folder's."""
    parts = Path(anchor).parts[1:][-4:]
    tops = [index for index, part in enumerate(parts) if has_role(LABEL_WORD, part)]
    return "".join(f"{part}/" for part in (parts[tops[-1] + 1 :] if tops else parts[-1:]))


@lru_cache(maxsize=4096)
def _contradict(anchor: str, folder: str) -> bool:
    """`labels/day` and `images/night` do. `boxes` and `raw` do not, as one folder's name is all that differs."""
    ours, theirs = _fork(anchor, folder)
    if split_in(ours) and plain_split(theirs) and not any(plain_split(theirs) in said for said in _places(ours)):
        return True
    if not anchor.endswith(os.sep):  # a whole set's file can have any name
        return False
    siblings = ours.partition("/")[2] == theirs.partition("/")[2]
    return not siblings and bool(_places(ours) - _places(theirs)) and bool(_places(theirs) - _places(ours))


def _fork(anchor: str, folder: str) -> tuple[str, str]:
    """Both paths from where they part. A folder's ends with a slash."""
    root = os.path.commonpath([os.path.dirname(anchor), folder])
    return _relative(anchor, root), _relative(os.path.join(folder, ""), root)


def _places(path: str) -> set[Words]:
    *folders, file = path.replace(os.sep, "/").split("/")
    return {*map(place, filter(None, folders)), *(runs(os.path.splitext(file)[0]) if file else ())} - {()}


def _relative(path: str, root: str) -> str:
    return path.removeprefix(os.path.join(root, "")).replace(os.sep, "/")
