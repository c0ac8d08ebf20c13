"""model.pth: a plain detector's weights, its classes, and the settings that rebuild it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from mmdet.registry import MODELS, TASK_UTILS
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope
from torch import Tensor

from mmda import __version__
from mmda.errors import InputError
from mmda.models.adaptation.adapter import detector_spec
from mmda.models.detectors.base import Detector, detector_class
from mmda.runs.migrations import upgrade_model
from mmda.runs.names import MODEL_VERSION, check_version
from mmda.settings.text import plain

_NOT_STORED = ("init_cfg", "pretrained")  # they name files, and the stored weights replace them
_OPS = ("nms", "soft_nms", "RoIAlign")  # named by `type`, but in no registry
# Some registered classes read configs or download models as they are built.
_REFUSED = ("mmdet.models.detectors", "mmdet.models.language_models", "mmdet.models.mot", "mmdet.models.vis")


def stored_spec(model: Mapping[str, Any]) -> dict[str, Any]:
    """From the config of a model in training, the plain data that rebuilds its detector."""
    return storable(plain(detector_spec(model)))


def model_content(model: Mapping[str, Any], classes: Sequence[str], state: Mapping[str, Tensor]) -> dict[str, Any]:
    return {
        "format_version": MODEL_VERSION,
        "state_dict": {key: value.detach().cpu().contiguous() for key, value in state.items()},
        "classes": list(classes),
        "model": stored_spec(model),
        "meta": {"mmda": __version__, "dataset_meta": {"classes": list(classes)}},  # where MMDetection looks
    }


def make_current(content: dict[str, Any], path: str) -> dict[str, Any]:
    """A model file's or a checkpoint's content, of any version up to today's."""
    check_version(content, path, MODEL_VERSION)
    upgrade_model(content)
    return content


def build_detector(spec: Mapping[str, Any]) -> Detector:
    """With random weights. Nothing is imported, read or downloaded, whatever `spec` holds."""
    settings = ConfigDict(copy.deepcopy(storable(spec)))
    with DefaultScope.overwrite_default_scope("mmdet"):
        return detector_class(settings.pop("type"))(**settings)


def storable(value: Any) -> Any:
    """Refuse what could make a library import or read something: a registry imports any dotted name."""
    if isinstance(value, Mapping):
        if "type" in value:
            _check_type(value["type"])
        return {key: storable(item) for key, item in value.items() if key not in _NOT_STORED}
    if isinstance(value, list | tuple):
        return type(value)(storable(item) for item in value)
    if isinstance(value, str) and any(mark in value for mark in "./\\:"):
        raise InputError(f"A stored model may use registered names only, not {value!r}.")
    return value


def _check_type(name: str) -> None:
    registries = (MODELS, MODELS.parent, TASK_UTILS)
    found = next((each.module_dict[name] for each in registries if name in each.module_dict), None)
    if name not in _OPS and (found is None or found.__module__.startswith(_REFUSED)):
        raise InputError(f"{name!r} is not a registered model part. Import the module that registers it first.")
