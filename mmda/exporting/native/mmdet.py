"""A config and a checkpoint for MMDetection's `init_detector` and `DetInferencer`."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmdet.registry import MODELS, TASK_UTILS, TRANSFORMS
from mmdet.visualization import get_palette
from mmengine.config import Config

from mmda.errors import InputError
from mmda.exporting.native.shrink_only_resize import ShrinkOnlyResize
from mmda.models import BatchedFasterRCNN, BatchPreprocessor, Detector
from mmda.models.weights.mmdet_files import BATCHED, is_one_stage, retyped
from mmda.settings.changes import nested_dicts
from mmda.settings.text import config_text

# Not config.py and model.pth, so that they can lie in a run's folder.
CONFIG, CHECKPOINT = "mmdet_config.py", "mmdet_checkpoint.pth"
_STOCK = {ours: stock for stock, ours in BATCHED.items()}
_LIBRARIES = ("mmdet", "mmcv", "mmengine", "torch")


def mmdet_files(detector: Detector, spec: Mapping[str, Any], classes: Sequence[str]) -> dict[str, bytes]:
    """`spec` is what `detector` was built from."""
    palette = [tuple(map(int, colour)) for colour in get_palette("random", len(classes))]
    metainfo = {"classes": list(classes), "palette": palette}
    dataset = {"type": "CocoDataset", "metainfo": metainfo, "test_mode": True}
    settings = {
        "default_scope": "mmdet",
        "model": _model(detector, spec),
        "test_dataloader": {"dataset": dataset | {"pipeline": _pipeline(detector.data_preprocessor)}},
        "visualizer": {"type": "DetLocalVisualizer", "name": "visualizer"},
    }
    if modules := _other_modules(settings):
        settings = {"custom_imports": {"imports": modules}, **settings}
    text, checkpoint = config_text(Config(settings)), io.BytesIO()
    # Tensors and plain data only: MMEngine loads with torch's `weights_only`.
    meta = {"cfg": text, "dataset_meta": metainfo}
    torch.save({"state_dict": dict(detector.state_dict()), "meta": meta}, checkpoint)
    return {CHECKPOINT: checkpoint.getvalue(), CONFIG: text.encode()}


def _model(detector: Detector, spec: Mapping[str, Any]) -> dict[str, Any]:
    model: dict[str, Any] = {"neck": None, "train_cfg": None, **retyped(spec, _STOCK)}
    if isinstance(detector, BatchedFasterRCNN):
        if model["rpn_head"].pop("adaptor", None) is not None:
            raise InputError("MMDetection's RPNHead has no place for this model's SE bank on the RPN. Try ONNX.")
        model["type"], model["test_cfg"]["rcnn"]["score_thr"] = "FasterRCNN", detector.min_score
    else:
        kind = model.pop("architecture")
        model["type"] = kind if is_one_stage(kind) else "SingleStageDetector"
        model["test_cfg"]["score_thr"] = detector.min_score
    pixels = spec["data_preprocessor"]
    if model["backbone"].get("adaptor_stages"):
        if all(float(value).is_integer() for value in pixels["mean"]):
            raise InputError(
                f"In MMDetection, SE banks could not tell padding from pixels of this model's mean, {pixels['mean']}. "
                "Try ONNX."
            )
        model["backbone"]["type"] = spec["backbone"]["type"]
    else:
        model["backbone"] = {key: value for key, value in model["backbone"].items() if not key.startswith("adaptor")}
    model["data_preprocessor"] = {
        "type": "DetDataPreprocessor",
        "mean": list(pixels["mean"]),
        "std": list(pixels["std"]),
        "bgr_to_rgb": not detector.data_preprocessor.bgr,
        "pad_size_divisor": detector.data_preprocessor.pad_size_divisor,
    }
    return model


def _pipeline(preprocessor: BatchPreprocessor) -> list[dict[str, Any]]:
    resize = preprocessor.resize
    if resize.style != "mmdet":
        raise InputError(f"MMDetection cannot resize in this model's style, {resize.style}. Try ONNX.")
    kind = ShrinkOnlyResize.__name__ if resize.keep_ratio and not resize.enlarge else "Resize"
    zoom = {} if resize.zoom == 1 else {"zoom": resize.zoom}
    return [
        {"type": "LoadImageFromFile"},
        {"type": kind, "scale": (resize.long_side, resize.short_side), "keep_ratio": resize.keep_ratio, **zoom},
        {"type": "PackDetInputs", "meta_keys": ("img_id", "img_path", "ori_shape", "img_shape", "scale_factor")},
    ]


def _other_modules(settings: Mapping[str, Any]) -> list[str]:
    """Those that register the parts that MMDetection lacks: ours, or the user's."""
    known = MODELS.module_dict | TASK_UTILS.module_dict | TRANSFORMS.module_dict
    modules = {known[part["type"]].__module__ for part in nested_dicts(settings) if part.get("type") in known}
    return sorted(module for module in modules if module.split(".")[0] not in _LIBRARIES)
