"""Finding the image file of each entry."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from mmda.formats.draft import Draft, Entry
from mmda.formats.files import is_image, scan, walk
from mmda.formats.names import NameIndex
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.splits import split_of


class ImageFolder:
    """Looks at the exact path first, then at the folder's own files, and only then below it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.prefix = os.path.join(path, "")

    @cached_property
    def own_files(self) -> list[str]:
        return [entry.name for entry in scan(self.path) if is_image(entry.name)]

    @cached_property
    def _own(self) -> NameIndex:
        return NameIndex(self.own_files)

    @cached_property
    def _below(self) -> NameIndex:
        return NameIndex(filter(is_image, walk(self.path)))

    def holds(self, entry: Entry) -> bool:
        """A quick guess, which lists no subfolders."""
        return any(self._exact(name) or self._own.find(name) for name in (entry.name, *entry.other_names))

    def find(self, entry: Entry) -> list[str]:
        for name in (entry.name, *entry.other_names):
            plain = "/" not in name and "\\" not in name
            if found := self._exact(name) or (plain and self._own.find(name)) or self._below.find(name):
                return found
        return []

    def _exact(self, name: str) -> list[str]:
        name = name.replace("\\", "/")
        if is_image(name) and os.path.isfile(self.prefix + name):
            return [os.path.normpath(name).replace(os.sep, "/").lstrip("/")]
        return []


def locate(draft: Draft, images: Path | None, problems: Problems, *, required: bool) -> list[tuple[str, str]]:
    """Each entry's path, empty if it has no file, and its name. Adds background images to the draft."""
    if images is not None and not images.is_dir():
        raise FileError(images, "is not a folder")
    groups = defaultdict(list)
    for index, entry in enumerate(draft.entries):
        groups[id(entry.folders)].append(index)
    known: dict[Path, ImageFolder] = {}
    used: dict[Path, ImageFolder] = {}
    owners: dict[str, int] = {}
    for members in groups.values():
        entries = [draft.entries[index] for index in members]
        folder = known.setdefault(images, ImageFolder(images)) if images else _likeliest(entries, known)
        if folder is None:
            if required or not all(entry.size for entry in entries):
                reason = f"its images, such as '{entries[0].name}', are not nearby; name their folder"
                error = draft.no_images or FileError(entries[0].file, f"{reason} (--images, --source-images)")
                problems.error(error.file, error.reason)
            continue
        used[folder.path] = folder
        for index, entry in zip(members, entries, strict=True):
            found = folder.find(entry)
            if len(found) > 1:
                draft.image_error(problems, entry, f"'{entry.name}' could be any of: {listed(found)}")
            elif not found:
                if required or not entry.size:
                    draft.image_error(problems, entry, f"image '{entry.name}' is not in {folder.path}")
            elif (first := owners.setdefault(folder.prefix + found[0], index)) != index:
                other = draft.entries[first]
                reason = f"image {found[0]} is labelled twice: also as '{other.name}' in {other.file}"
                draft.image_error(problems, entry, reason)
    if draft.backgrounds and used:
        # Labels of one split with images of all: the other splits' images are not backgrounds.
        split = split_of(Path(draft.entries[0].file).parent)
        own = [folder for folder in used.values() if split in ("", split_of(folder.path))]
        for path in (folder.prefix + name for folder in own for name in folder.own_files):
            if path not in owners:
                owners[path] = draft.add_image(Entry(path, path, (), labelled=False))
    places = [("", entry.name.replace("\\", "/")) for entry in draft.entries]
    root = os.path.join(os.path.commonpath(list(used)), "") if used else ""
    for path, index in owners.items():
        places[index] = path, path.removeprefix(root).replace(os.sep, "/")
    return places


def _likeliest(entries: list[Entry], known: dict[Path, ImageFolder]) -> ImageFolder | None:
    """The first of the likely folders that holds the most of a sample of the images."""
    sample = entries[:: max(1, len(entries) // 16)]
    best, most = None, 0
    for path in entries[0].folders:
        if os.path.isdir(path) and os.access(path, os.R_OK):
            folder = known.setdefault(path, ImageFolder(path))
            hits = sum(map(folder.holds, sample))
            if hits > most:
                best, most = folder, hits
            if hits == len(sample):
                break
    return best
