"""All that decides a run's final weights. A resumed run must have the same."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mmengine.config import Config
from mmengine.dist import get_world_size

from mmda.errors import InputError
from mmda.formats import LabelSet
from mmda.formats.fingerprints import digests
from mmda.formats.images import file_of
from mmda.runs.migrations import comparable
from mmda.settings.text import plain

LABELS = "{} labels"  # the key of a stream's pseudo-labels
_DECISIVE = ["model", "labeller", "baseline", "phases", "optim_wrapper", "param_scheduler", "auto_scale_lr"]
_DECISIVE += ["load_from", "compile", "scale_from_data"]


def image_digests(streams: Mapping[str, LabelSet]) -> dict[str, dict[str, str]]:
    """For each stream, each image's name and the digest of its content."""
    return {
        stream: dict(zip((each.name for each in own.images), digests([each.path for each in own.images]), strict=True))
        for stream, own in streams.items()
    }


def identity_of(
    cfg: Config, streams: Mapping[str, LabelSet], images: Mapping[str, Any], classes: Sequence[str]
) -> dict[str, Any]:
    loader = plain(cfg.train_dataloader)
    loader.pop("num_workers", None)
    loader["dataset"].pop("cache_gb", None)
    identity = {
        **{key: plain(cfg.get(key)) for key in _DECISIVE},
        "train_dataloader": loader,
        "train_cfg": {key: value for key, value in plain(cfg.train_cfg).items() if key != "val_interval"},
        "seed": cfg.randomness.seed,
        "ranks": get_world_size(),
        "data": {stream: fingerprint(own) for stream, own in streams.items()},
        "pixels": {stream: _digest(own) for stream, own in images.items()},
    }
    if "source" not in streams:  # whose digest would cover them
        identity |= {"classes": list(classes), "aliases": plain(cfg.data.get("aliases") or {})}
    for key in ("cache_gb", "skip_missing"):
        (identity["labeller"] or {}).pop(key, None)
    return json.loads(json.dumps(identity))  # so that a list and a tuple are alike


def fingerprint(images: LabelSet) -> str:
    """A digest of a set's names, file sizes and boxes."""
    digest = hashlib.sha256(ascii(images.classes).encode())
    for record in images.images:
        digest.update(ascii((record.name, os.path.getsize(file_of(record.path)))).encode())
        digest.update(record.boxes.tobytes() + record.labels.tobytes() + record.crowd.tobytes())
    return f"{len(images.images)} images, digest {digest.hexdigest()[:12]}"


def settings_digest(identity: Mapping[str, Any]) -> str:
    """The same for runs that differ only in their seed, and in the files that follow from it."""
    shared = {key: value for key, value in identity.items() if key != "seed" and not key.endswith(LABELS.format(""))}
    shared["baseline"] = (identity["baseline"] or {}).get("start_from", False)
    if identity["compile"] == "auto":  # whether a machine has a compiler is no setting
        shared["compile"] = False
    return _digest(shared)


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def check_same_images(stored: Mapping[str, Mapping[str, str]], current: Mapping[str, Mapping[str, str]]) -> None:
    for stream, images in current.items():
        before = stored.get(stream, {})
        if before.keys() == images.keys() and (changed := [name for name in images if images[name] != before[name]]):
            raise InputError(
                f"Cannot resume, as this is not the same run: the {stream} image {changed[0]} has changed "
                f"({len(changed)} in all)."
            )


def check_same_run(stored: dict[str, Any], current: dict[str, Any]) -> None:
    stored, current = comparable(stored, current)
    if differences := list(_differences({key: stored.get(key) for key in current}, current, "")):
        raise InputError(f"Cannot resume, as this is not the same run: {'; '.join(differences[:5])}.")


def _differences(stored: Any, current: Any, name: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(current, dict):
        for key in {**stored, **current}:
            yield from _differences(stored.get(key), current.get(key), f"{name}.{key}" if name else key)
    elif stored != current:
        yield f"{name} was {stored!r:.80} and is now {current!r:.80}"
