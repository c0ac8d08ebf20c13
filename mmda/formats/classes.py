"""Renaming, choosing and matching classes, always by name."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from mmda.errors import InputError
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.records import ANY_CLASS, ImageRecord, LabelSet

_DROP = -2
# Used only to refuse a likely mismatch. Nothing is renamed unless the user says so.
_SYNONYMS = (
    {"motorbike", "motorcycle", "motor"},
    {"bike", "bicycle"},
    {"person", "pedestrian", "people", "human"},
    {"rider", "cyclist"},
    {"aeroplane", "airplane", "plane"},
    {"truck", "lorry"},
    {"sofa", "couch"},
    {"tv", "tvmonitor"},
)


def tidy(name: str) -> str:
    """One spelling for names that look the same: accents composed, and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def renamed(name: str, aliases: Mapping[str, str]) -> str:
    return next((tidy(new) for old, new in aliases.items() if tidy(old) == name), name)


def labels_in(classes: Sequence[str], names: Iterable[str], aliases: Mapping[str, str]) -> list[int]:
    """For each of a detector's class `names`, its place in `classes`, or -1."""
    own = [renamed(tidy(name), aliases) for name in names]
    return [classes.index(name) if name in classes else -1 for name in own]


def check_aliases(aliases: Mapping[str, str] | None, names: Iterable[str]) -> None:
    """Refuse an alias that renames nothing. `names` are the original classes of every set that it could be for."""
    known = list(dict.fromkeys(map(tidy, names)))
    for old, new in (aliases or {}).items():
        if tidy(old) not in known:
            raise InputError(
                f"The alias {old}={new} matches nothing: no class is named '{old}'. The classes: {listed(known)}"
            )


def count_boxes(labels: LabelSet) -> dict[str, int]:
    """Objects a class. Regions to ignore are not counted."""
    found = np.concatenate([np.empty(0, np.int64), *(image.labels[~image.crowd] for image in labels.images)])
    return dict(zip(labels.classes, np.bincount(found, minlength=len(labels.classes)).tolist(), strict=True))


def rename_classes(labels: LabelSet, aliases: Mapping[str, str]) -> LabelSet:
    """Apply {old: new}, which may merge classes. An old name that this set lacks is for another set."""
    names = [renamed(name, aliases) for name in labels.classes]
    ids = {key: renamed(name, aliases) for key, name in labels.category_ids.items()}
    return replace(reindex(labels, names, list(dict.fromkeys(names))), category_ids=ids)


def select_classes(labels: LabelSet, classes: Sequence[str], *, declared: bool) -> LabelSet:
    """Keep exactly these classes. Where the format declares none, one may simply have no boxes here."""
    classes = list(map(tidy, classes))
    if not classes or len(set(classes)) != len(classes):
        raise InputError(f"List each class once, and at least one; got: {listed(classes)}")
    unknown = [name for name in classes if name not in labels.classes]
    others = [name for name in labels.classes if name not in classes]
    if not declared and not (others and len(unknown) == len(classes)):
        unknown = [name for name in unknown if _resembles(name, others)]
    if unknown:
        raise FileError(
            labels.path,
            f"has no class {listed(unknown)}.\n  Its classes: {listed(labels.classes)}\n"
            f"  Asked for:   {listed(classes)}\nCorrect the list, or rename a class with --alias OLD=NEW.",
        )
    return reindex(labels, labels.classes, classes)


def match_classes(labels: LabelSet, classes: Sequence[str], *, drop_others: bool = False) -> LabelSet:
    """Re-index a scored set to a model's classes.

    Boxes of other classes are dropped and counted, unless a naming mismatch could explain them: the set
    lacks one of the model's classes, or the names are alike. `drop_others` says that the user chose the
    classes; then only a name that is like a class without boxes is refused.
    """
    classes, counts = list(map(tidy, classes)), count_boxes(labels)
    extra = [name for name, count in counts.items() if count and name not in classes]
    if drop_others:
        without_boxes = [name for name in classes if not counts.get(name)]
        unrelated = not set(classes) & set(counts)
        extra = [name for name in extra if unrelated or _resembles(name, without_boxes)]
    elif all(name in counts for name in classes):
        extra = [name for name in extra if _resembles(name, classes)]
    if extra:
        raise FileError(
            labels.path,
            f"has boxes of {listed(extra)}, which the model does not know.\n"
            f"  The labels' classes: {listed(labels.classes)}\n  The model's classes: {listed(classes)}\n"
            "Rename a class with --alias OLD=NEW, or list the classes to keep with --classes.",
        )
    return reindex(labels, labels.classes, classes)


def warn_of_alike(sets: Sequence[LabelSet], problems: Problems) -> None:
    """Of used names that differ only in letter case."""
    groups = defaultdict(list)
    for name in dict.fromkeys(name for labels in sets for name in labels.classes):
        groups[name.casefold()].append(name)
    if alike := [group for group in groups.values() if len(group) > 1]:
        used = {name for labels in sets for name, count in count_boxes(labels).items() if count}
        for group in ([name for name in group if name in used] for group in alike):
            if len(group) > 1:
                problems.warn(sets[0].path, f"{listed(group)} may be one class; --alias OLD=NEW merges them")


def _resembles(name: str, others: Sequence[str]) -> bool:
    name, lowered = name.casefold(), [other.casefold() for other in others]
    synonym = any(name in group and group.intersection(lowered) for group in _SYNONYMS)
    return synonym or bool(get_close_matches(name, lowered, n=1, cutoff=0.8))


def reindex(labels: LabelSet, names: Sequence[str], classes: Sequence[str]) -> LabelSet:
    """`names` gives each present class its name in `classes`; one that is not there is dropped."""
    if list(names) == list(classes):
        return replace(labels, classes=list(classes))
    index = {name: i for i, name in enumerate(classes)}
    table = np.array([*(index.get(name, _DROP) for name in names), ANY_CLASS])  # table[ANY_CLASS] is itself
    images, dropped = [], 0
    for old in labels.images:
        new = table[old.labels]
        keep = new != _DROP
        dropped += len(new) - int(np.count_nonzero(keep))
        columns = old.boxes[keep], new[keep], old.crowd[keep]
        scores = None if old.scores is None else old.scores[keep]
        images.append(ImageRecord(old.path, old.name, old.width, old.height, *columns, old.id, scores))
    changes = dict(labels.changes)
    if dropped:
        changes["dropped_other_class"] = changes.get("dropped_other_class", 0) + dropped
    return replace(labels, classes=list(classes), images=images, changes=changes)
