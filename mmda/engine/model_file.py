"""model.pth: a plain detector's weights, its classes, and the settings that rebuild it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from mmdet.registry import MODELS, TASK_UTILS
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope
from torch import Tensor

from mmda import __version__
from mmda.engine.config_text import plain
from mmda.errors import InputError
from mmda.models import BatchedFasterRCNN, DomainAdaptiveFasterRCNN
from mmda.models.weights import load_weights, read_weights
from mmda.report import runs

FORMAT_VERSION = 1
_NOT_STORED = ("init_cfg", "pretrained")  # they name files, and the stored weights replace them
_OPS = ("nms", "RoIAlign")  # named by `type`, but in no registry
# Some registered classes read configs or download models as they are built.
_REFUSED = ("mmdet.models.detectors", "mmdet.models.language_models", "mmdet.models.mot", "mmdet.models.vis")


def detector_config(model: Mapping[str, Any]) -> dict[str, Any]:
    """The config of the plain detector inside a training model."""
    dropped = ("type", "train_cfg", *DomainAdaptiveFasterRCNN.TRAINING_PARTS)
    return _storable(plain({key: value for key, value in model.items() if key not in dropped}))


def model_content(model: Mapping[str, Any], classes: Sequence[str], state: Mapping[str, Tensor]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "state_dict": {key: value.detach().cpu().contiguous() for key, value in state.items()},
        "classes": list(classes),
        "model": detector_config(model),
        "meta": {"mmda": __version__, "dataset_meta": {"classes": list(classes)}},  # where MMDetection looks
    }


def check_version(content: Mapping[str, Any], path: str) -> None:
    runs.check_version(content, path, FORMAT_VERSION)


def read_model(path: str, min_score: float | None = None) -> tuple[BatchedFasterRCNN, list[str]]:
    """The detector and classes of a model.pth or an iter_N.pth. `min_score` replaces its threshold."""
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"The lowest score must be from 0 to 1, not {min_score}.")
    content = read_weights(path)
    check_version(content, path)
    try:
        classes = [str(name) for name in content["classes"]]
        if min_score is not None:
            content["model"]["test_cfg"]["rcnn"]["score_thr"] = min_score
        detector = build_detector(content["model"])
    except (KeyError, TypeError, ValueError, AssertionError, AttributeError) as error:
        raise InputError(f"{path} does not describe a model: {error}") from error
    if len(classes) != detector.roi_head.bbox_head.num_classes:
        raise InputError(f"{path} lists {len(classes)} classes, which its model does not have.")
    load_weights(detector, content["state_dict"], path)
    return detector, classes


def build_detector(model: Mapping[str, Any]) -> BatchedFasterRCNN:
    with DefaultScope.overwrite_default_scope("mmdet"):
        return BatchedFasterRCNN(**ConfigDict(copy.deepcopy(detector_config(model))))


def _storable(value: Any) -> Any:
    """Refuse what could make MMEngine import or read something: a registry imports any dotted name."""
    if isinstance(value, dict):
        if "type" in value:
            _check_type(value["type"])
        return {key: _storable(item) for key, item in value.items() if key not in _NOT_STORED}
    if isinstance(value, list | tuple):
        return type(value)(_storable(item) for item in value)
    if isinstance(value, str) and any(mark in value for mark in "./\\"):
        raise InputError(f"A stored model may use registered names only, not {value!r}.")
    return value


def _check_type(name: str) -> None:
    registries = (MODELS, MODELS.parent, TASK_UTILS)
    found = next((each.module_dict[name] for each in registries if name in each.module_dict), None)
    if name not in _OPS and (found is None or found.__module__.startswith(_REFUSED)):
        raise InputError(f"{name!r} is not a registered model part. Import the module that registers it first.")
