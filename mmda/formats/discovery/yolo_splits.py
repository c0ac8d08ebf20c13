"""A YOLO set's splits. A config only says which images are in each: labels find their images as without one."""

import os
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from mmda.formats import limits
from mmda.formats.discovery.image_sets import listed_splits
from mmda.formats.discovery.kinds import EMPTY, kinds_of
from mmda.formats.discovery.label_files import backgrounds, by_folder, paired, split_from
from mmda.formats.discovery.neighbours import Neighbours
from mmda.formats.discovery.pairing import Pairing
from mmda.formats.discovery.words import LABEL_WORD
from mmda.formats.draft import Draft, Entry, Split, Splits
from mmda.formats.files import read_lines, walk
from mmda.formats.images import is_image
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers import yolo
from mmda.formats.readers.yolo_config import Config, config_near
from mmda.formats.source import Source


def yolo_splits(source: Source, pairing: Pairing, files: list[str], config: Config | None) -> Splits:
    if config is not None and config.splits:
        return _Configured(source, config).splits(files)
    if config is not None and source.path.is_file():  # it only names the classes, and stands for its folder
        files, pairing = _widened(source, source.root), Pairing(source)

    def read(entries: list[Entry], problems: Problems) -> Draft:
        names = config
        if names is None and source.with_boxes:
            folders = sorted({entry.anchor for entry in entries if entry.labelled})
            names = config_near(map(Path, folders or [source.prefix]), source)
        return yolo.read(names, Draft(source.with_boxes), entries, problems)

    entries = paired(source, pairing, files, "yolo")
    if not (groups := listed_splits(source, pairing, entries)):
        groups, labelled = by_folder(source, entries), {entry.path for entry in entries}
        for members in groups.values() if source.path.is_dir() else ():
            members += backgrounds(source, pairing, members, labelled)
    return {name: split_from(members, read) for name, members in groups.items()}


def _widened(source: Source, folder: Path) -> list[str]:
    source.widen(folder)
    return _label_files(source.files(".txt"))


def _label_files(files: list[str]) -> list[str]:
    return sorted(file for file, kind in kinds_of(files).items() if kind in ("yolo", EMPTY))


class _Configured:
    def __init__(self, source: Source, config: Config) -> None:
        self.source, self.config = source, config
        self.neighbours = Neighbours(toward=LABEL_WORD)

    def splits(self, files: list[str]) -> Splits:
        chosen: dict[str, list[tuple[str, list[str] | None]]] = {}  # a folder, and which images in it if not all
        splits: Splits = {}
        for name, paths in self.config.splits.items():
            if name == "test" and not self._find(paths[0]):
                continue  # configs often name a test split that was never exported
            try:
                chosen[name] = [part for written in paths for part in self._parts(name, written)]
            except FileError as error:  # which must not keep the other splits from being read
                splits[name] = Split(partial(_fail, error))
        images = {name: [self._images(*part) for part in parts] for name, parts in chosen.items()}
        folders = dict.fromkeys(folder for parts in chosen.values() for folder, _ in parts)
        paths = [entry.path for parts in images.values() for part in parts for entry in part if entry.path]
        labels = self._labels(files, list(folders), paths)
        bare = [part[0].folder for own in images.values() for part in own if part and not _any_in(part, labels)]
        if root := self._root_around(bare):  # their labels can have any folder name, as they can without a config
            labels = self._labels(_widened(self.source, root), list(folders), paths)
        unpaired = labels.pop("", [])
        for name, parts in chosen.items():
            members = []
            for (folder, names), own in zip(parts, images[name], strict=True):
                for image in own:
                    labelled = [replace(image, file=entry.file, labelled=True) for entry in labels.get(image.path, ())]
                    members += labelled or [image]
                members += self._orphans(unpaired, folder, own, names)
            splits[name] = split_from(members, self._read)
        self.source.left_out.update((entry.file, f"in no split of {self.config.file.name}") for entry in unpaired)
        return {name: splits[name] for name in self.config.splits if name in splits}

    def _root_around(self, folders: list[str]) -> Path | None:
        """The set's own folder, if it holds one of these and has not been searched."""
        home, given = self.config.file.parent, self.source.path
        root = next(filter(Path.is_dir, (Path(os.path.normpath(home / self.config.base)), home)))
        holds = any(Path(folder).is_relative_to(root) for folder in folders)
        return root if holds and self.source.with_boxes and not root.is_relative_to(given) else None

    def _labels(self, files: list[str], folders: list[str], images: list[str]) -> dict[str, list[Entry]]:
        """Each image's label files. Those that have no image are under ""."""
        labels = defaultdict(list)
        for entry in paired(self.source, Pairing(self.source, images), self._with_outside(files, folders), "yolo"):
            labels[entry.path].append(entry)
        return labels

    def _read(self, entries: list[Entry], problems: Problems) -> Draft:
        if self.source.images:  # the same names, in another folder
            self.source.used.update(entry.path for entry in entries)
            entries = [replace(entry, path="", folder="", rivals=()) for entry in entries]
        return yolo.read(self.config, Draft(self.source.with_boxes), entries, problems)

    def _parts(self, split: str, written: str) -> list[tuple[str, list[str] | None]]:
        path = self._find(written)
        if path is None:
            raise FileError(self.config.file, f"the {split} path '{written}' does not exist")
        if not path.is_file():
            return [(str(path), None)]
        self.source.used.add(str(path))
        listed: dict[str, dict[str, None]] = defaultdict(dict)
        for _, line in read_lines(path, limits.LIST_BYTES):
            folder, _, name = line.strip('"').replace("\\", "/").rpartition("/")
            listed[folder or "."][name] = None
        parts: list[tuple[str, list[str] | None]] = []
        for folder, names in listed.items():
            # Paths start at the list's folder, at the config's, or on another computer.
            probe = [Entry(f"{folder}/{name}", str(path), str(path)) for name in list(names)[:16]]
            places = [p for base in (path.parent, None) for p in self.config.resolve(folder, base)]
            found = next((str(p) for p in places if any((p / name).is_file() for name in list(names)[:16])), None)
            if found is None:
                Pairing(replace(self.source, images=None)).pair(probe)
                found = next((os.path.dirname(entry.path) for entry in probe if entry.path), None)
            if not (found := found or next((str(p) for p in places if self._is_there(p)), None)):
                raise FileError(path, f"lists images in '{folder}', which does not exist")
            parts.append((found, list(names)))
        return parts

    def _find(self, written: str) -> Path | None:
        return next(filter(self._is_there, self.config.resolve(written)), None)

    def _is_there(self, path: Path) -> bool:
        """An export without its images has their labels only."""
        return path.exists() or bool(self._mirrors(str(path)))

    def _mirrors(self, folder: str) -> list[str]:
        """The label folders whose path says all that an image folder's does."""
        near = self.neighbours.of(folder).items()
        return [path for path, unsaid in near if unsaid <= 0 and not os.path.join(folder, "").startswith(path + os.sep)]

    def _images(self, folder: str, names: list[str] | None) -> list[Entry]:
        prefix = os.path.join(folder, "")
        if names is None:
            names = list(filter(is_image, walk(folder))) if os.path.isdir(folder) else []
            return [Entry(name, prefix + name, labelled=False, folder=folder, path=prefix + name) for name in names]
        entries = [Entry(name, prefix + name, labelled=False, folder=folder) for name in names]
        Pairing(replace(self.source, images=None)).pair(entries)
        return entries

    def _with_outside(self, files: list[str], folders: list[str]) -> list[str]:
        """A config can lead out of the given path. Its label files then lie in its folders, or near them."""
        given = self.source.prefix if self.source.path.is_dir() else None
        outside = [folder for folder in folders if not (given and os.path.join(folder, "").startswith(given))]
        near = [path for f in outside for path in self.neighbours.of(f) if path == f or not f.startswith(path + os.sep)]
        found, top = [], None
        for prefix in sorted({os.path.join(path, "") for path in near if os.path.isdir(path)}):
            if top is None or not prefix.startswith(top):
                top = prefix
                found += [prefix + name for name in walk(prefix) if name.lower().endswith(".txt")]
        return sorted({*files, *_label_files(found)})

    def _orphans(self, unpaired: list[Entry], folder: str, images: list[Entry], names: list[str] | None) -> list[Entry]:
        """A folder's label files that found no one image. Reading them says so, unless --images has it."""
        if not unpaired:
            return []
        homes = tuple(os.path.join(path, "") for path in (folder, *self._mirrors(folder)))
        stems = {image.name.rpartition(".")[0]: image for image in images if not image.path}
        orphans = []
        for entry in unpaired:
            if home := next((home for home in homes if entry.file.startswith(home)), None):
                name = entry.anchor[len(home) :] + entry.name
                if name in stems:  # a listed image that is not here
                    stems[name].file, stems[name].labelled = entry.file, True
                elif names is None or entry.rivals:
                    orphans.append(replace(entry, name=name, folder=entry.folder or folder))
            elif entry.rivals and (entry.folder + os.sep + entry.rivals[0]).startswith(homes[0]):
                orphans.append(entry)
        return orphans


def _any_in(images: list[Entry], labels: dict[str, list[Entry]]) -> bool:
    return any(image.path in labels for image in images)


def _fail(error: FileError, problems: Problems) -> Draft:
    raise error
