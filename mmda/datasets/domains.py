"""Reading the sets that a config's `data` section names."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from mmengine.dist import get_dist_info

from mmda.datasets.sampler import DOMAINS
from mmda.errors import InputError
from mmda.formats import LabelSet, count_boxes, match_classes, read_images, read_labels, shared_photos
from mmda.formats.images import verify_image
from mmda.formats.progress import progress

SET_KEYS = {"root", "labels", "images", "format", "split", "fog", "where", "aliases", "oracle"}


@dataclass
class DomainSets:
    """Both dicts are keyed by domain. The target's training set has classes only in an oracle run."""

    classes: list[str]
    train: dict[str, LabelSet]
    scored: dict[str, LabelSet]
    overlap: list[tuple[str, str]]  # declared photos that are in both

    def describe(self) -> dict[str, Any]:
        """What results.json records about the data."""
        return {
            "classes": self.classes,
            "train": {domain: _describe(images) for domain, images in self.train.items()},
            "scored": {domain: _describe(images) for domain, images in self.scored.items()},
            "overlap": [list(pair) for pair in self.overlap],
        }

    def verify_images(self) -> None:
        """Decode every image now, so that a truncated one cannot stop the run hours in."""
        sets = [*self.train.values(), *self.scored.values()]
        paths = list(dict.fromkeys(record.path for images in sets for record in images.images))
        rank, ranks = get_dist_info()
        paths = paths[rank::ranks]
        pool = ThreadPoolExecutor()
        try:
            for _ in progress(pool.map(verify_image, paths), "Checking images", len(paths)):
                pass
        finally:
            pool.shutdown(cancel_futures=True)

    def fingerprints(self) -> dict[str, str]:
        """For each training set, a digest of its names, file sizes and boxes."""
        return {domain: _fingerprint(images) for domain, images in self.train.items()}


def read_domains(data: dict, *, with_target: bool) -> DomainSets:
    source = _read_labelled(data, "source", "train", data.get("classes"))
    if not any(count_boxes(source).values()):
        raise InputError(f"{source.path} has no boxes to train on.")
    train = {"source": source}
    if with_target and _settings(data, "target", "train").get("oracle"):
        train["target"] = _read_matched(data, "target", "train", source.classes)
    elif with_target:
        train["target"] = _read_unlabelled(data)
    scored = read_scored(data, source.classes)
    overlap = [pair for seen in train.values() for held in scored.values() for pair in shared_photos(seen, held)]
    if overlap and not data.get("allow_overlap"):
        raise InputError(
            f"{overlap[0][0]} is trained on, and the same photo is scored as {overlap[0][1]} "
            f"({len(overlap)} in all). Separate the sets, or declare the overlap with --allow-overlap "
            "(in a config, data.allow_overlap=True)."
        )
    return DomainSets(source.classes, train, scored, overlap)


def read_scored(data: dict, classes: Sequence[str]) -> dict[str, LabelSet]:
    present = [domain for domain in DOMAINS if (data.get(domain) or {}).get("val") is not None]
    return {domain: _read_matched(data, domain, "val", classes) for domain in present}


def _settings(data: dict, domain: str, role: str) -> dict[str, Any]:
    """One set's settings, over its domain's, over the section's."""
    section = data.get(domain) or {}
    if section.get(role) is None:
        raise InputError(f"The config has no data.{domain}.{role}.")
    settings = {key: data[key] for key in ("root", "aliases") if data.get(key)}
    settings |= {key: value for key, value in section.items() if key not in ("train", "val")} | section[role]
    if unknown := set(settings) - SET_KEYS:
        raise InputError(f"data.{domain} has the unknown settings {sorted(unknown)}. Known: {sorted(SET_KEYS)}.")
    root = os.path.expanduser(settings.pop("root", None) or "")
    for key in ("labels", "images"):
        if settings.get(key) is not None:
            settings[key] = os.path.join(root, os.path.expanduser(settings[key]))
    settings["path"] = settings.pop("labels", None) or settings.pop("images", None) or root
    return {**settings, "default_split": role}


def _read_labelled(data: dict, domain: str, role: str, classes: Sequence[str] | None) -> LabelSet:
    settings = _settings(data, domain, role)
    settings.pop("oracle", None)
    return read_labels(**settings, classes=classes)


def _read_matched(data: dict, domain: str, role: str, classes: Sequence[str]) -> LabelSet:
    labels = _read_labelled(data, domain, role, None)
    return match_classes(labels, classes, drop_others=bool(data.get("classes")))


def _read_unlabelled(data: dict) -> LabelSet:
    settings = _settings(data, "target", "train")
    for key in ("aliases", "oracle"):
        settings.pop(key, None)
    return read_images(settings.pop("path"), **settings)


def _describe(images: LabelSet) -> dict[str, Any]:
    return {
        "path": images.path,
        "format": images.format,
        "split": images.split,
        "images": len(images.images),
        "boxes": count_boxes(images) if images.classes else None,
        "changes": images.changes,
    }


def _fingerprint(images: LabelSet) -> str:
    digest = hashlib.sha256(ascii(images.classes).encode())
    for record in images.images:
        digest.update(ascii((record.name, os.path.getsize(record.path))).encode())
        digest.update(record.boxes.tobytes() + record.labels.tobytes() + record.crowd.tobytes())
    return f"{len(images.images)} images, digest {digest.hexdigest()[:12]}"
