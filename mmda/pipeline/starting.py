"""Starting from another detector: its architecture (`init`), and its weights (`load_from`)."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process

from mmda.errors import InputError
from mmda.formats.classes import renamed, tidy
from mmda.formats.problems import listed
from mmda.models.adaptation.adapter import detector_spec
from mmda.models.detectors.base import Detector, detector_class
from mmda.models.weights.class_rows import take_classes
from mmda.models.weights.files import ADAPTOR, load_weights
from mmda.runs.stored_detector import UNUSED_PARTS, StoredDetector
from mmda.settings.text import plain


def take_architecture(cfg: Config, stored: StoredDetector) -> None:
    """Complete `cfg.model` from the stored settings. Weights without any must fit the config as it is."""
    cfg.load_from = stored.name
    own, spec = detector_spec(cfg.model)["type"], stored.spec()
    if spec is not None:
        if spec["type"] != own:
            raise InputError(f"{stored.name} holds a {spec['type']}, and the config is for a {own}.")
        settings = {key: value for key, value in spec.items() if key != "type"}
        cfg.model = detector_class(own).completed(plain(cfg.model), settings)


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
