"""Labellers with classes of their own, which the source's labels map to the user's. One file a kind."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from mmdet.evaluation.functional import coco_classes

from mmda.datasets.domains import DomainSets
from mmda.errors import InputError
from mmda.labellers.others.base import Other
from mmda.labellers.others.box_file import BoxFile
from mmda.labellers.others.library import LibraryModel
from mmda.labellers.others.stored import StoredModel
from mmda.models.detectors.transformers.network import MODEL_TYPES
from mmda.models.weights.hub import is_hub_name
from mmda.models.weights.owlvit_files import MODEL_TYPE as OWLVIT
from mmda.models.weights.transformers_files import CONFIG, model_type_of
from mmda.runs.stored_detector import is_transformers

Entry = str | Mapping[str, Any]  # a model, a file of target boxes, or dict(target=FILE, source=FILE)


def name_of(entry: Entry) -> str:
    if isinstance(entry, Mapping) and ("target" not in entry or set(entry) - {"target", "source"}):
        raise InputError(f"A labeller is a name, or has the files target and source, not {', '.join(entry)}.")
    return str(entry["target"] if isinstance(entry, Mapping) else entry)


def is_model(entry: Entry) -> bool:
    name = os.path.expanduser(name_of(entry))
    return is_hub_name(name) or name.lower().endswith((".pth", ".pt")) or os.path.isfile(os.path.join(name, CONFIG))


def open_other(entry: Entry, sets: DomainSets, aliases: Mapping[str, str], precision: str) -> Other:
    name = name_of(entry)
    if not is_model(entry):
        return BoxFile(dict(entry) if isinstance(entry, Mapping) else {"target": name}, sets, aliases)
    if isinstance(entry, Mapping) and entry.get("source"):
        raise InputError(f"{name} is a model, which labels the source itself: --labeller-source is for files of boxes.")
    if is_transformers(name) and model_type_of(os.path.expanduser(name)) not in (*MODEL_TYPES, OWLVIT):
        return LibraryModel(name, sets.classes)
    return StoredModel(name, vocabulary(sets.classes, aliases), precision)


def vocabulary(classes: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    """To ask an open-vocabulary detector for. The user's names may mean nothing to it, and everyday things do."""
    return list(dict.fromkeys([*classes, *(name.replace("_", " ") for name in coco_classes()), *aliases]))
