"""What the formats with one label file an image share: splits, and the loop over the files."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mmda.formats import limits
from mmda.formats.draft import Draft, Entry, Splits
from mmda.formats.files import read_lines
from mmda.formats.layouts import entry_for
from mmda.formats.names import NameIndex
from mmda.formats.problems import Problems
from mmda.formats.progress import progress
from mmda.formats.source import Source
from mmda.formats.splits import by_split_folder

Read = Callable[[list[Entry], Problems], Draft]

SAMPLE = 20  # files of a folder that are looked at to tell its format
_IMAGE_SET = re.compile(r"(.*/|)ImageSets/(?:Main/)?([^/]+)\.txt", re.IGNORECASE)


def label_splits(source: Source, files: list[str], read: Read) -> Splits:
    """The splits that ImageSets lists name, or else those that the folders do."""
    root = os.path.join(source.root, "")

    def read_files(members: list[str], problems: Problems) -> Draft:
        return read([entry_for(root + file) for file in members], problems)

    if files and (sets := _image_sets(source, files)):
        return {name: partial(read, entries) for name, entries in sets.items()}
    return {name: partial(read_files, members) for name, members in by_split_folder(files).items()}


def read_each(
    draft: Draft, entries: list[Entry], read_one: Callable[[Draft, int, Problems], None], problems: Problems
) -> Draft:
    for entry in progress(entries, "Reading labels"):
        owner = draft.add_image(entry)
        if entry.labelled:
            with problems.caught():
                read_one(draft, owner, problems)
    return draft


def _image_sets(source: Source, files: list[str]) -> dict[str, list[Entry]]:
    root = os.path.join(source.root, "")
    sets: dict[str, list[Entry]] = {}
    indexes: dict[str, tuple[NameIndex, dict[str, Entry]]] = {}
    for match in filter(None, map(_IMAGE_SET.fullmatch, source.files(".txt"))):
        base, split = match.groups()
        lines = read_lines(root + match[0], limits.LIST_BYTES)
        if lines and re.search(r"\s(-1|0|1)$", lines[0][1]):
            continue  # VOC's lists of which images show one class
        if split == "test" and os.path.isdir(f"{root}{base}testing"):
            continue  # KITTI's test images have no labels, and the same numbers as its training images
        if base not in indexes:
            entries = {file.rpartition(".")[0]: entry_for(root + file) for file in files if file.startswith(base)}
            indexes[base] = NameIndex(entries), entries
        index, entries = indexes[base]
        found = {name: index.find(name) for _, name in lines}
        labelled = [replace(entries[stem]) for stems in found.values() for stem in stems]
        if split != "test":  # which is often published without its labels
            sets.setdefault(split, [])
        if labelled:
            absent = [name for name, stems in found.items() if not stems]
            empty = [Entry(name, root + match[0], labelled[0].folders, labelled=False) for name in absent]
            sets.setdefault(split, []).extend(labelled + empty)
    return sets
