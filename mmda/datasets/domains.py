"""Reading the sets that a config's `data` section names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mmda.datasets.labelled_target import image_folder, joined_to_source, read_labelled_target
from mmda.datasets.sampler import DOMAINS
from mmda.datasets.scale import Scale
from mmda.errors import InputError
from mmda.formats import LabelSet, count_boxes, join_sets, match_classes, read_images, read_labels, shared_photos
from mmda.formats.classes import select_classes, tidy
from mmda.formats.images import video_of
from mmda.formats.problems import listed

SET_KEYS = {"root", "labels", "images", "format", "split", "fog", "where", "aliases", "oracle"}
LABELLED = "labelled_target"
NOT_IN_STREAM = "images with true labels, or frames that were not sampled"


@dataclass
class DomainSets:
    """The streams to train on, and the sets to score. The target's stream has real labels only in an oracle run."""

    classes: list[str]
    train: dict[str, LabelSet]
    scored: dict[str, LabelSet]
    overlap: list[tuple[str, str]] = field(default_factory=list)  # declared photos that are in both
    shared: list[tuple[str, str]] = field(default_factory=list)  # photos in the source and in the target
    pseudo: tuple[str, ...] = ()  # the streams whose boxes are a model's
    scales: dict[str, Scale] = field(default_factory=dict)  # empty if the config's image size stands
    given: dict[str, LabelSet] = field(default_factory=dict)  # the sets behind `train`, if there is a labelled target
    taken: frozenset[str] = frozenset()  # the target's images that left its stream, as they are labelled

    @property
    def lead(self) -> str:
        """The stream that labellers learn from and are tried on: the source, where there is one."""
        return next(iter(self.train))

    def all(self) -> list[LabelSet]:
        return [*self.train.values(), *self.given.values(), *self.scored.values()]

    def describe(self) -> dict[str, Any]:
        """What results.json records about the data."""
        return {
            "classes": self.classes,
            "train": {stream: _describe(images) for stream, images in (self.given or self.train).items()},
            "scored": {domain: _describe(images) for domain, images in self.scored.items()},
            "overlap": [list(pair) for pair in self.overlap],
            "target_photos_in_source": len(self.shared),
        }


def read_domains(data: dict, *, with_target: bool) -> DomainSets:
    source, labelled = _read_source(data), None
    images = _read_target(data, source.classes if source else ()) if with_target else None
    if _has(data, "target", "labelled"):
        labelled = _read_labelled_target(data, source, images)
    lead = source or labelled
    assert lead is not None
    if not any(count_boxes(lead).values()):
        raise InputError(f"{lead.path} has no boxes to train on.")
    sets = _with_scored(data, lead.classes, {"source": lead, **({"target": images} if images else {})})
    sets.shared = shared_photos(source, images, by_video=False) if source and images else []
    return sets if labelled is None else _with_labelled_target(sets, source, labelled)


def read_target_alone(data: dict, names: Sequence[str]) -> DomainSets:
    if _has(data, "source", "train") or _has(data, "target", "labelled"):
        raise InputError("The run has labelled images, but train_dataloader.sampler.source is 0.")
    classes = [tidy(str(name)) for name in names]
    if not all(classes) or not 0 < len(classes) == len(set(classes)):
        raise InputError("A run without labels needs the name of each class, once: --classes, or data.classes.")
    return _with_scored(data, classes, {"target": _read_target(data, classes)})


def _with_scored(data: dict, classes: list[str], train: dict[str, LabelSet]) -> DomainSets:
    scored = read_scored(data, classes)
    overlap = [pair for seen in train.values() for held in scored.values() for pair in shared_photos(seen, held)]
    if overlap and not data.get("allow_overlap"):
        raise InputError(
            f"{overlap[0][0]} is trained on, and the same photo is scored as {overlap[0][1]} "
            f"({len(overlap)} in all). Separate the sets, or declare the overlap with --allow-overlap "
            "(in a config, data.allow_overlap=True)."
        )
    return DomainSets(classes, train, scored, overlap)


def _with_labelled_target(sets: DomainSets, source: LabelSet | None, labelled: LabelSet) -> DomainSets:
    if twins := [pair for held in sets.scored.values() for pair in shared_photos(labelled, held)]:
        raise InputError(
            f"{twins[0][0]} is among the target's labelled images, and the same photo is scored as {twins[0][1]} "
            f"({len(twins)} in all). Take it out of one of the two sets."
        )
    sets.given = ({"source": source} if source else {}) | {LABELLED: labelled}
    sets.train["source"] = joined_to_source(source, labelled)
    if target := sets.train.get("target"):
        sets.taken = frozenset(path for _, path in shared_photos(labelled, target, by_video=False))
        if rest := [record for record in target.images if record.path not in sets.taken]:
            sets.given["target"] = replace(target, images=rest)
        sets.train["target"] = sets.given.get("target", labelled)
    return sets


def read_scored(data: dict, classes: Sequence[str]) -> dict[str, LabelSet]:
    present = [domain for domain in DOMAINS if _has(data, domain, "val")]
    return {domain: _read_matched(data, _settings(data, domain, "val"), classes) for domain in present}


def read_boxes_for(sets: DomainSets, stream: str, labels: str, aliases: Mapping[str, str] | None) -> LabelSet:
    """Boxes for some of a stream's images, in any format."""
    if not (images := sets.train.get(stream)):
        raise InputError(f"{labels} is given for the {stream}'s images, and the run has none.")
    read = read_labels(labels, image_folder(images), aliases=aliases, partial=True)
    known = {record.path for record in images.images}
    videos = {video_of(path) for path in known} - {""}
    others = [record.path for record in read.images if record.path not in known]
    read.left_out[NOT_IN_STREAM] = [path for path in others if path in sets.taken or video_of(path) in videos]
    read.images = [record for record in read.images if record.path in known]
    if strangers := sorted(set(others) - set(read.left_out[NOT_IN_STREAM])):
        raise InputError(f"{labels} labels {strangers[0]}, which is not one of the {stream}'s images.")
    for record in read.images:
        if record.scores is not None and len(odd := record.scores[(record.scores < 0) | (record.scores > 1)]):
            raise InputError(f"{labels} has the score {odd[0]:g} on {record.name}. Scores must be from 0 to 1.")
    return read


def _has(data: dict, domain: str, role: str) -> bool:
    return (data.get(domain) or {}).get(role) is not None


def _read_source(data: dict) -> LabelSet | None:
    if _has(data, "target", "labelled") and not _has(data, "source", "train"):
        return None
    parts, classes = _settings(data, "source", "train"), data.get("classes")
    if len(parts) == 1:
        return _read_labelled(parts[0], classes)
    source = join_sets([_read_labelled(part) for part in parts])  # a class may be in one of them only
    return source if classes is None else select_classes(source, classes, declared=True)


def _read_target(data: dict, classes: Sequence[str]) -> LabelSet:
    parts = _settings(data, "target", "train")
    if all(part.get("oracle") for part in parts):
        return _read_matched(data, parts, classes)
    if any(part.get("oracle") for part in parts):
        raise InputError("Some of the target's sets have oracle=True, and some do not.")
    return join_sets([read_images(part["path"], **_without(part, "path", "aliases", "oracle")) for part in parts])


def _read_labelled_target(data: dict, source: LabelSet | None, target: LabelSet | None) -> LabelSet:
    if target and target.classes:
        raise InputError("An oracle run has all of the target's labels, so it takes no data.target.labelled.")
    if target is None and _has(data, "target", "train"):  # only to find the images in
        target = _read_target(data, source.classes if source else ())
    parts = [_without(part, "oracle") | {"default_split": "train"} for part in _settings(data, "target", "labelled")]
    labels, chosen = join_sets([read_labelled_target(part, target) for part in parts]), data.get("classes")
    if source:
        new = [name for name, count in count_boxes(labels).items() if count and name not in source.classes]
        if new and not chosen:
            raise InputError(
                f"{labels.path} has boxes of {listed(new)}, and the source has {listed(source.classes)}. Rename a "
                "class with --alias OLD=NEW, list those to keep with --classes, or train without --source."
            )
        return match_classes(labels, source.classes, drop_others=bool(chosen))
    return labels if chosen is None else select_classes(labels, chosen, declared=False)


def _settings(data: dict, domain: str, role: str) -> list[dict[str, Any]]:
    """A role's sets, one or a list. Each one's settings lie over its domain's, over the section's."""
    section = data.get(domain) or {}
    if domain == "source" and "labelled" in section:
        raise InputError("There is no setting data.source.labelled. All of data.source.train is labelled.")
    if section.get(role) is None:
        raise InputError(f"The config has no data.{domain}.{role}.")
    shared = {key: data[key] for key in ("root", "aliases") if data.get(key)} | _without(
        section, "train", "val", "labelled"
    )
    parts = []
    for own in [section[role]] if isinstance(section[role], Mapping) else section[role]:
        settings = shared | own
        if unknown := set(settings) - SET_KEYS:
            raise InputError(f"data.{domain} has the unknown settings {sorted(unknown)}. Known: {sorted(SET_KEYS)}.")
        root = os.path.expanduser(settings.pop("root", None) or "")
        for key in ("labels", "images"):
            if settings.get(key) is not None:
                settings[key] = os.path.join(root, os.path.expanduser(settings[key]))
        settings["path"] = settings.pop("labels", None) or settings.pop("images", None) or root
        parts.append({**settings, "default_split": role})
    return parts


def _without(settings: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}


def _read_labelled(settings: Mapping[str, Any], classes: Sequence[str] | None = None) -> LabelSet:
    return read_labels(**_without(settings, "oracle"), classes=classes)


def _read_matched(data: dict, parts: Iterable[Mapping[str, Any]], classes: Sequence[str]) -> LabelSet:
    labels = join_sets([_read_labelled(part) for part in parts])
    return match_classes(labels, classes, drop_others=bool(data.get("classes")))


def _describe(images: LabelSet) -> dict[str, Any]:
    return {
        "path": images.path,
        "format": images.format,
        "split": images.split,
        "images": len(images.images),
        "boxes": count_boxes(images) if images.classes else None,
        "changes": images.changes,
        "left_out": {reason: len(files) for reason, files in images.left_out.items()},
    }
