"""Starting from another detector: its architecture (`init`), and its weights (`load_from`)."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process

from mmda.errors import InputError
from mmda.formats.classes import labels_in, renamed, tidy
from mmda.formats.problems import listed
from mmda.models.adaptation.adapter import detector_spec
from mmda.models.detectors.base import Detector, detector_class
from mmda.models.weights.class_rows import take_classes
from mmda.models.weights.files import ADAPTOR, load_weights
from mmda.runs.stored_detector import UNUSED_PARTS, StoredDetector, build_stored, read_stored
from mmda.settings.text import plain


def take_architecture(cfg: Config, stored: StoredDetector, config: str | None = None) -> None:
    """Complete `cfg.model` from the stored settings. Weights without any must fit the config as it is."""
    cfg.load_from = stored.name
    if config and not cfg.train_dataloader.sampler.source:  # the model then runs as it is too
        cfg.load_from_config = os.path.abspath(config)
    own, spec = detector_spec(cfg.model)["type"], stored.spec()
    if spec is not None:
        if spec["type"] != own:
            raise InputError(f"{stored.name} holds a {spec['type']}, and the config is for a {own}.")
        settings = {key: value for key, value in spec.items() if key != "type"}
        cfg.model = detector_class(own).completed(plain(cfg.model), settings)


def starting_classes(cfg: Config) -> list[str]:
    """Those of the model that the run starts from, after the aliases. COCO's unused ids are no classes."""
    if not cfg.get("load_from"):
        return []
    names = _class_names(read_stored(cfg.load_from, cfg.get("load_from_config")))
    own = [tidy(name) for name in names if not re.fullmatch(r"N/A( \d+)?", name)]
    return list(dict.fromkeys(renamed(name, cfg.data.get("aliases") or {}) for name in own))


def check_source_free(start: StoredDetector, classes: Sequence[str], aliases: Mapping[str, str]) -> None:
    """Without a source, the model must run as it is, and have every class."""
    known = labels_in(classes, _class_names(start), aliases)
    if unknown := [name for label, name in enumerate(classes) if label not in known]:
        raise InputError(
            f"Without labels, a run learns only classes that {start.name} has, and {listed(unknown)} is not "
            f"among {listed(_class_names(start), 20)}. Give an --alias."
        )
    build_stored(start)


def _class_names(stored: StoredDetector) -> list[str]:
    if not stored.classes:
        raise InputError(f"{stored.name} does not name its classes. Give an --init-config with metainfo.classes.")
    return stored.classes


def keep_trained_banks(model: Any, spec: Mapping[str, Any]) -> None:
    """Give the `model` config the SE banks of the stored `spec`: a trained bank is never dropped."""
    for part in ("backbone", "rpn_head"):
        own, theirs = model.get(part), spec.get(part)
        if own and theirs and theirs.get("adaptor_stages"):
            own["adaptor_stages"] = sorted({*theirs["adaptor_stages"], *(own.get("adaptor_stages") or ())})
        if own and theirs and theirs.get("adaptor") is not None:
            own["adaptor"] = theirs["adaptor"]


def load_starting_weights(
    detector: Detector, stored: StoredDetector, classes: Sequence[str], aliases: Mapping[str, str]
) -> None:
    """Everything but the banks must be in the file. Classes carry over by name, and new ones start at random."""
    names = [renamed(tidy(name), aliases) for name in stored.classes or ()]
    sources = [[number for number, name in enumerate(names) if name == wanted] for wanted in classes]
    state, own, layout = dict(stored.state), detector.state_dict(), detector.class_rows()
    if not layout and names != list(classes):
        raise InputError(f"A {type(detector).__name__} has no class_rows, so it starts only from the same classes.")
    for key, rows in layout.items():
        if key in state and state[key].shape[1:] == own[key].shape[1:]:  # else load_weights names it
            others = len(own[key]) // (rows.anchors * rows.width) - len(classes)
            if names and len(state[key]) != rows.anchors * rows.width * (len(names) + others):
                raise InputError(f"{stored.name} names {len(names)} classes, which is not the number in {key}.")
            state[key] = take_classes(own[key], state[key].to(own[key]), rows, sources)
    load_weights(detector, state, stored.name, optional=(ADAPTOR, *UNUSED_PARTS))
    if is_main_process() and (new := [name for name, own in zip(classes, sources, strict=True) if not own]):
        known = listed(stored.classes, 20) if stored.classes else "no class names"
        print(f"These classes start untrained: {listed(new)}. {stored.name} has {known}.", file=sys.stderr)
