"""Formats with one label file an image: pairing the files, and the splits that their folders name."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from mmda.formats.discovery.kinds import EMPTY, kind_of
from mmda.formats.discovery.pairing import Pairing, difference
from mmda.formats.discovery.splits import by_split, plain_split, split_of
from mmda.formats.discovery.words import IMAGE_WORD, without, words
from mmda.formats.draft import Draft, Entry, Split
from mmda.formats.problems import Problems
from mmda.formats.source import Source

Read = Callable[[list[Entry], Problems], Draft]

OUTRANKED = "other labels lie nearer to their images"


def paired(source: Source, pairing: Pairing, files: list[str], kind: str) -> list[Entry]:
    """An entry for each label file. A file that has an image's name is one, and any other is judged by itself."""
    entries = []
    for file in files:
        folder, slash, name = file.rpartition(os.sep)
        entries.append(Entry(name.rpartition(".")[0] or name, file, folder + slash))
    pairing.pair(entries)
    if source.path.is_file() and files == source.all_files:
        return entries
    kinds = (kind, EMPTY) if source.images else (kind,)
    entries = [entry for entry in entries if entry.path or entry.rivals or kind_of(entry.file) in kinds]
    outranked = _outranked(entries)
    source.left_out.update((entry.file, OUTRANKED) for entry in entries if entry.anchor in outranked)
    return [entry for entry in entries if entry.anchor not in outranked]


def split_from(entries: list[Entry], read: Read) -> Split:
    """Each reading gets its own entries, as splits can overlap."""
    files = [file for entry in entries for file in (entry.file if entry.labelled else "", entry.path) if file]
    return Split(lambda problems: read([e if e.path else replace(e) for e in entries], problems), files)


def by_folder(source: Source, entries: list[Entry]) -> dict[str, list[Entry]]:
    """The splits that the label folders name, or failing that the image folders below one flat label folder."""
    groups = by_split(entries, lambda entry: entry.anchor[len(source.prefix) : -1])
    if list(groups) == [""] and source.images is None:
        groups = by_split(entries, lambda entry: entry.path[len(entry.folder) + 1 :].rpartition("/")[0])
    return groups


def backgrounds(source: Source, pairing: Pairing, entries: list[Entry], labelled: Collection[str]) -> list[Entry]:
    """The images with no label file that lie beside these, or anywhere in the same image or split folder."""
    homes = dict.fromkeys((e.anchor, e.path.rpartition(os.sep)[0]) for e in entries if e.path)
    # Labels of one split with images of all: nothing says which split the others are in.
    own = [(anchor, folder) for anchor, folder in homes if split_of(anchor) in ("", split_of(folder))]
    paths = [os.path.join(f, name) for f in dict.fromkeys(f for _, f in own) for name in pairing.folder(f).own_images]
    for tree in dict.fromkeys(filter(None, map(partial(_tree, source), own))):
        names = pairing.folder(tree).all_images
        paths += [os.path.join(tree, name) for name in names if not plain_split(name.rpartition("/")[0])]
    return [
        Entry(os.path.basename(path), path, labelled=False, folder=os.path.dirname(path), path=path)
        for path in dict.fromkeys(paths)
        if path not in labelled
    ]


def _tree(source: Source, home: tuple[str, str]) -> str | None:
    """The image or split folder around a labelled one, no higher than the given path reaches."""
    anchor, folder = home
    for _ in range(anchor[len(source.prefix) :].count(os.sep) + 1):
        folder, name = os.path.split(folder)
        if plain_split(name) or (not without(IMAGE_WORD, name) and words(name) != ("data",)):
            return os.path.join(folder, name)
    return None


def _outranked(entries: list[Entry]) -> set[str]:
    """The label folders that have the images of a likelier one, as `labels_old` has beside `labels`."""
    first: dict[str, str] = {}
    claims = defaultdict(list)
    for entry in entries:
        if entry.path and first.setdefault(entry.path, entry.anchor) != entry.anchor:
            claims[entry.path].append(entry.anchor)
    losers: set[str] = set()
    for folder, anchors in {(os.path.dirname(path), (first[path], *others)) for path, others in claims.items()}:
        contests: dict[str, dict[str, tuple[int, bool]]] = defaultdict(dict)
        for anchor in anchors:
            split = split_of(anchor) if split_of(anchor) != split_of(folder) else ""  # one image can be in two splits
            usual = "labels" in anchor.lower().split(os.sep)[-4:]
            contests[split][anchor] = difference(anchor, folder), not usual
        for ranks in contests.values():
            losers.update(anchor for anchor, rank in ranks.items() if rank > min(ranks.values()))
    return losers
