"""An MMDetection config as the settings of one of our detectors."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmdet.models import SingleStageDetector
from mmdet.registry import MODELS

from mmda.errors import InputError
from mmda.models.weights.mmdet_legacy import modern_model
from mmda.settings.changes import nested_dicts

# MMDetection's parts, and ours that take the same settings and weights.
BATCHED = {
    "ResNet": "SEAdaptorResNet",
    "ResLayer": "FoldedResLayer",
    "RPNHead": "BatchedRPNHead",
    "StandardRoIHead": "BatchedRoIHead",
}
_UNSTATED_SIZE = {"long_side": 864, "short_side": 448, "enlarge": False}  # for a Faster R-CNN: the small preset's


def stock_spec(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    """`settings` is a whole config, of any MMDetection version."""
    model = modern_model(settings)
    kind, size = model.get("type"), _test_size(settings)
    if kind in ("FasterRCNN", "MaskRCNN"):
        spec = {"type": "BatchedFasterRCNN", **_parts(model, "rpn_head", "roi_head")}
        spec["roi_head"] = {key: value for key, value in spec["roi_head"].items() if not key.startswith("mask_")}
    elif is_one_stage(kind):
        if "loss_mask" in model["bbox_head"]:
            raise InputError(f"{name} has a {model['bbox_head']['type']}, which learns masks. mmda has only boxes.")
        if size is None:
            raise InputError(
                f"The config of {name} does not resize test images to one size. "
                "Name one whose test_pipeline has a Resize with a scale, by --init-config."
            )
        spec = {"type": "OneStageDetector", "architecture": kind, **_parts(model, "bbox_head", "train_cfg")}
    else:
        raise InputError(f"{name} holds a {kind}. mmda takes MMDetection's Faster R-CNN and one-stage detectors.")
    spec["backbone"].pop("with_cp", None)
    if spec["backbone"].get("plugins"):
        spec["backbone"]["type"] = model["backbone"]["type"]
    return spec | {"data_preprocessor": _pixel_settings(model, settings, size or dict(_UNSTATED_SIZE))}


def is_one_stage(name: Any) -> bool:
    """With nothing but a backbone, a neck and a head. A distilling detector holds a teacher too."""
    kind = MODELS.module_dict.get(name)
    is_kin = isinstance(kind, type) and issubclass(kind, SingleStageDetector)
    return is_kin and all(getattr(kind, each) is getattr(SingleStageDetector, each) for each in ("loss", "predict"))


def _parts(model: Mapping[str, Any], *heads: str) -> dict[str, Any]:
    return {key: retyped(model.get(key), BATCHED) for key in ("backbone", "neck", *heads, "test_cfg")}


def retyped(value: Any, names: Mapping[str, str]) -> Any:
    """Nested settings with each `type` in `names` replaced."""
    if not isinstance(value, Mapping):
        return value
    return {key: names.get(item, item) if key == "type" else retyped(item, names) for key, item in value.items()}


def _pixel_settings(model: Mapping[str, Any], settings: Mapping[str, Any], resize: dict[str, Any]) -> dict[str, Any]:
    pixels = model.get("data_preprocessor") or settings.get("img_norm_cfg")
    if not pixels:
        raise InputError("The checkpoint's config does not say how images are normalised.")
    return {
        "type": "BatchPreprocessor",
        "mean": list(pixels.get("mean") or [0, 0, 0]),
        "std": list(pixels.get("std") or [1, 1, 1]),
        "bgr": not (pixels.get("bgr_to_rgb") or pixels.get("to_rgb") or pixels.get("rgb_to_bgr")),
        "pad_size_divisor": max(pixels.get("pad_size_divisor", 1), 32 if resize.get("keep_ratio", True) else 1),
        "resize": resize,
    }


def _test_size(settings: Mapping[str, Any]) -> dict[str, Any] | None:
    """How the config resizes a test image, if that is to one size."""
    places = ("test_dataloader", "val_dataloader", "test_pipeline")
    steps = [step for place in places for step in nested_dicts(settings.get(place))]
    if (scale := next(filter(None, map(_scale, steps)), None)) is None:
        return None
    resizing = next((step for step in steps if "Resize" in str(step.get("type"))), {})
    if not resizing.get("keep_ratio", resizing.get("type") not in ("Resize", "FixShapeResize")):
        return {"long_side": scale[0], "short_side": scale[1], "keep_ratio": False}
    size = {"long_side": max(scale), "short_side": min(scale)}
    return size | ({"enlarge": False} if resizing.get("type") == "ShrinkOnlyResize" else {})


def _scale(step: Mapping[str, Any]) -> Sequence[int] | None:
    """Width and height."""
    scale = step.get("scale") or step.get("img_scale") or (step.get("width"), step.get("height"))
    sides = scale if isinstance(scale, list | tuple) else (scale, scale)
    return sides if all(isinstance(side, int) for side in sides) else None
