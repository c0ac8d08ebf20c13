"""The splits that `ImageSets` lists name, as Pascal VOC and KITTI have them."""

import os
import re

from mmda.formats import limits
from mmda.formats.discovery.names import NameIndex
from mmda.formats.discovery.pairing import Pairing
from mmda.formats.discovery.splits import SPLITS, canonical
from mmda.formats.draft import Entry
from mmda.formats.files import read_lines
from mmda.formats.source import Source

_LIST = re.compile(r"(.*/|)ImageSets/(?:Main/)?([^/]+)\.txt", re.IGNORECASE)


def listed_splits(source: Source, pairing: Pairing, entries: list[Entry]) -> dict[str, list[Entry]]:
    splits: dict[str, list[Entry]] = {}
    lists: dict[str, list[str]] = {}
    indexes: dict[str, tuple[NameIndex, dict[str, Entry]]] = {}
    for file in source.files(".txt"):
        if not (match := _LIST.fullmatch(file[len(source.prefix) :])):
            continue
        base, split = source.prefix + match[1], match[2]
        names = [line for _, line in read_lines(file, limits.LIST_BYTES)]
        usual = canonical(split) in SPLITS
        if all(re.search(r"\s(-1|0|1)$", name) for name in names[:20]) and not usual:
            source.left_out[file] = "a list for one class, not a split"  # it may well be empty
            continue
        if split == "test" and os.path.isdir(f"{base}testing"):
            continue  # KITTI's test images have no labels, and the same numbers as its training images
        if base not in indexes:
            own = {entry.anchor + entry.name: entry for entry in entries if entry.file.startswith(base)}
            indexes[base] = NameIndex(own), own
        index, own = indexes[base]
        found = {name: index.find(name) or index.find(re.sub(r"\s+-?[01]$", "", name)) for name in names}
        labelled = [own[stem] for stems in found.values() for stem in stems]
        if not labelled and (split == "test" or (not names and canonical(split) != "train")):
            source.left_out[file] = "lists no labelled image"  # a test set is often published without labels
            continue
        absent = [name for name, stems in found.items() if labelled and not stems]
        empty = [Entry(name, file, labelled[0].anchor, labelled=False, folder=labelled[0].folder) for name in absent]
        pairing.pair(empty)
        splits.setdefault(split, []).extend(labelled + empty)
        lists.setdefault(split, []).append(file)
    # Sim10k's download has the lists of its larger editions, without their images.
    whole = [name for name, members in splits.items() if members and all(e.labelled or e.path for e in members)]
    for name, files in lists.items():
        if whole and name not in whole and canonical(name) not in SPLITS:
            del splits[name]
            source.left_out.update(dict.fromkeys(files, "lists images that are not here"))
        else:
            source.used.update(files)
    return splits
