"""A detector that a user names: one of our files, an MMDetection checkpoint, or a transformers model."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mmengine.config import Config
from torch import Tensor

from mmda.errors import InputError
from mmda.models.detectors.base import Detector
from mmda.models.weights.files import load_weights, read_weights
from mmda.models.weights.hub import is_hub_name
from mmda.models.weights.literal_config import literal_settings
from mmda.models.weights.mmdet_files import stock_spec
from mmda.models.weights.owlvit_files import MODEL_TYPE as OWLVIT
from mmda.models.weights.owlvit_files import read_owlvit
from mmda.models.weights.transformers_files import model_type_of, read_transformers
from mmda.runs.model_file import build_detector, make_current, storable
from mmda.settings.check import blaming_the_config
from mmda.settings.text import plain

UNUSED_PARTS = (".mask_head.",)


class StoredDetector(NamedTuple):
    name: str
    state: dict[str, Tensor]
    classes: list[str] | None
    # Its settings, or None if it has none. A call, as weights can be used without a config that mmda can read.
    spec: Callable[[], dict[str, Any] | None]
    committee: dict[str, Any] | None = None  # the detectors that vote beside it
    is_ours: bool = False


def is_transformers(name: str) -> bool:
    return is_hub_name(name) or os.path.isdir(os.path.expanduser(name))


def read_stored(name: str, config: str | None = None, asked_for: Sequence[str] | None = None) -> StoredDetector:
    """`config` is an MMDetection config file, in place of the one in a checkpoint.

    An open-vocabulary detector takes the classes that it is `asked_for`. Any other has its own.
    """
    is_folder = is_transformers(name)
    content = {} if is_folder else read_weights(name)
    if config and (is_folder or "format_version" in content):
        raise InputError(f"--init-config is for MMDetection's checkpoints, and {name} has its own settings.")
    if is_folder and model_type_of(os.path.expanduser(name)) == OWLVIT:
        if not asked_for:
            raise InputError(f"{name} finds what it is asked for. It serves as a --labeller, or to predict --classes.")
        spec, state = read_owlvit(os.path.expanduser(name), asked_for)
        return StoredDetector(name, state, list(asked_for), lambda: spec)
    if is_folder:
        spec, classes, state = read_transformers(os.path.expanduser(name))
        return StoredDetector(name, state, classes, lambda: spec)
    if "format_version" in content:
        make_current(content, name)
        return from_content(content, name)
    meta = content.get("meta") or {}
    # A config that the user names is theirs to run. One inside a file is only read.
    given = _read_config(config) if config else None
    state = _under_roi_head(content["state_dict"], name)

    def describe() -> dict[str, Any] | None:
        settings = given or literal_settings(meta.get("cfg") or meta.get("config") or "")
        return storable(stock_spec(settings, name)) if "model" in settings else None

    return StoredDetector(
        name, state, _classes(meta) or _classes({"dataset_meta": (given or {}).get("metainfo")}), describe
    )


def from_content(content: Mapping[str, Any], name: str) -> StoredDetector:
    if not isinstance(content.get("classes"), list) or not isinstance(content.get("model"), dict):
        raise InputError(f"{name} does not describe a model.")
    classes = list(map(str, content["classes"]))
    return StoredDetector(
        name, content["state_dict"], classes, lambda: content["model"], content.get("committee"), True
    )


def read_model(name: str, min_score: float | None = None) -> tuple[Detector, list[str]]:
    """A detector as it is, and its classes. `min_score` replaces its threshold. Of a committee, it is the student."""
    return build_stored(read_stored(name), min_score)


def build_stored(stored: StoredDetector, min_score: float | None = None) -> tuple[Detector, list[str]]:
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"The lowest score must be from 0 to 1, not {min_score}.")
    name = stored.name
    try:
        if (spec := stored.spec()) is None or stored.classes is None:
            raise InputError(f"{name} holds only weights, with no config or no class names.")
        detector = build_detector(spec)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AssertionError, AttributeError) as error:
        raise InputError(f"{name} does not describe a model: {error}") from error
    if len(stored.classes) != detector.num_classes:
        raise InputError(f"{name} lists {len(stored.classes)} classes, which its model does not have.")
    load_weights(detector, stored.state, name, optional=UNUSED_PARTS)
    if min_score is not None:
        detector.set_min_score(min_score)
    return detector, stored.classes


def _read_config(path: str) -> dict[str, Any]:
    if not os.path.isfile(path):
        raise InputError(f"There is no config file {path}.")
    with blaming_the_config():
        settings = plain(Config.fromfile(path))
    if "model" not in settings:
        raise InputError(f"{path} has no model.")
    return settings


def _classes(meta: Mapping[str, Any]) -> list[str] | None:
    dataset = meta.get("dataset_meta") or {}
    names = dataset.get("classes") or dataset.get("CLASSES") or meta.get("CLASSES")
    return [str(name) for name in names] if isinstance(names, list | tuple) else None


def _under_roi_head(state: dict[str, Tensor], name: str) -> dict[str, Tensor]:
    """Weights from before a two-stage detector had a `roi_head`, under today's names."""
    if "rpn_head.rpn_conv.weight" not in state or "bbox_head.fc_cls.weight" not in state:
        return state
    if len(state["bbox_head.fc_reg.weight"]) == 4 * len(state["bbox_head.fc_cls.weight"]):
        raise InputError(
            f"{name} is from MMDetection 1, which counts pixels and classes in other ways. "
            "Convert it with MMDetection's upgrade_model_version.py."
        )
    moved = ("bbox_head.", "shared_head.", "mask_head.")
    return {f"roi_head.{key}" if key.startswith(moved) else key: value for key, value in state.items()}
