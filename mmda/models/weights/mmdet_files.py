"""An MMDetection config as the settings of one of our detectors."""

from collections.abc import Iterator, Mapping
from typing import Any

from mmdet.models import SingleStageDetector
from mmdet.registry import MODELS

from mmda.errors import InputError
from mmda.models.weights.mmdet_legacy import modern_model

# MMDetection's parts, and ours that take the same settings and weights.
BATCHED = {
    "ResNet": "SEAdaptorResNet",
    "ResLayer": "FoldedResLayer",
    "RPNHead": "BatchedRPNHead",
    "StandardRoIHead": "BatchedRoIHead",
}
_UNSTATED_SIZE = {"long_side": 864, "short_side": 448, "enlarge": False}  # the small preset's


def stock_spec(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    """`settings` is a whole config, of any MMDetection version."""
    model = modern_model(settings)
    kind = model.get("type")
    if kind in ("FasterRCNN", "MaskRCNN"):
        spec = {"type": "BatchedFasterRCNN", **_parts(model, "rpn_head", "roi_head")}
        spec["roi_head"] = {key: value for key, value in spec["roi_head"].items() if not key.startswith("mask_")}
    elif is_one_stage(kind):
        spec = {"type": "OneStageDetector", "architecture": kind, **_parts(model, "bbox_head", "train_cfg")}
    else:
        raise InputError(f"{name} holds a {kind}. mmda takes MMDetection's Faster R-CNN and one-stage detectors.")
    spec["backbone"].pop("with_cp", None)
    if spec["backbone"].get("plugins"):
        spec["backbone"]["type"] = model["backbone"]["type"]
    return spec | {"data_preprocessor": _pixel_settings(model, settings)}


def is_one_stage(name: Any) -> bool:
    """With nothing but a backbone, a neck and a head. A distilling detector holds a teacher too."""
    kind = MODELS.module_dict.get(name)
    is_kin = isinstance(kind, type) and issubclass(kind, SingleStageDetector)
    return is_kin and all(getattr(kind, each) is getattr(SingleStageDetector, each) for each in ("loss", "predict"))


def _parts(model: Mapping[str, Any], *heads: str) -> dict[str, Any]:
    return {key: renamed(model.get(key), BATCHED) for key in ("backbone", "neck", *heads, "test_cfg")}


def renamed(value: Any, names: Mapping[str, str]) -> Any:
    """Nested settings with each `type` in `names` replaced."""
    if not isinstance(value, Mapping):
        return value
    return {key: names.get(item, item) if key == "type" else renamed(item, names) for key, item in value.items()}


def _pixel_settings(model: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    pixels = model.get("data_preprocessor") or settings.get("img_norm_cfg")
    if not pixels:
        raise InputError("The checkpoint's config does not say how images are normalised.")
    return {
        "type": "BatchPreprocessor",
        "mean": list(pixels.get("mean") or [0, 0, 0]),
        "std": list(pixels.get("std") or [1, 1, 1]),
        "bgr": not (pixels.get("bgr_to_rgb") or pixels.get("to_rgb") or pixels.get("rgb_to_bgr")),
        "pad_size_divisor": max(pixels.get("pad_size_divisor", 1), 32),
        "resize": _test_size(settings),
    }


def _test_size(settings: Mapping[str, Any]) -> dict[str, Any]:
    """How the config resizes a test image."""
    places = ("test_dataloader", "val_dataloader", "test_pipeline")
    steps = [step for place in places for step in nested_dicts(settings.get(place))]
    sized = next((step for step in steps if isinstance(_scale(step), list | tuple)), None)
    if sized is None or not all(isinstance(side, int) for side in _scale(sized)):
        return dict(_UNSTATED_SIZE)
    resizing = next((step for step in steps if "Resize" in str(step.get("type"))), {})
    width, height = _scale(sized)
    if not resizing.get("keep_ratio", resizing.get("type") != "Resize"):
        return {"long_side": width, "short_side": height, "keep_ratio": False}
    size = {"long_side": max(width, height), "short_side": min(width, height)}
    return size | ({"enlarge": False} if resizing.get("type") == "ShrinkOnlyResize" else {})


def _scale(step: Mapping[str, Any]) -> Any:
    return step.get("scale") or step.get("img_scale")


def nested_dicts(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, Mapping):
        yield value
    for item in value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ():
        yield from nested_dicts(item)
