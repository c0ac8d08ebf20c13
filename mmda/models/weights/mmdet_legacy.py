"""MMDetection's model settings as its first releases wrote them, in today's spelling."""

from collections.abc import Mapping
from typing import Any

_RENAMED = {"out_size": "output_size", "sample_num": "sampling_ratio", "iou_thr": "iou_threshold"}
_ROI_PARTS = ("bbox_roi_extractor", "shared_head", "bbox_head", "mask_roi_extractor", "mask_head")
_ANCHORS = {"anchor_scales": "scales", "anchor_ratios": "ratios", "anchor_strides": "strides"}
_ANCHORS |= {"anchor_base_sizes": "base_sizes", "octave_base_scale": "octave_base_scale"}
_ANCHORS |= {"scales_per_octave": "scales_per_octave"}


def modern_model(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The `model` of a whole config. A current one comes back as it is."""
    model = {key: settings[key] for key in ("train_cfg", "test_cfg") if key in settings and "model" in settings}
    model = {key: value for key, value in model.items() if value and "type" not in value}  # not MMEngine's loops
    model = _respelt({**model, **settings["model"]})
    if "bbox_roi_extractor" in model:
        model["roi_head"] = {"type": "StandardRoIHead", **{key: model.pop(key) for key in _ROI_PARTS if key in model}}
    if (rpn := (model.get("test_cfg") or {}).get("rpn")) and "nms_thr" in rpn:
        kept = rpn.get("max_num") or rpn["nms_post"]
        nms = {"type": "nms", "iou_threshold": rpn["nms_thr"]}
        model["test_cfg"]["rpn"] = {"nms_pre": rpn["nms_pre"], "max_per_img": kept, "nms": nms}
    return model


def _respelt(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    part = {key: _respelt(item) for key, item in value.items() if key != "_delete_"}
    if part.get("type") in ("RoIAlign", "nms"):
        part = {_RENAMED.get(key, key): item for key, item in part.items()}
    if part.get("type") == "SharedFCBBoxHead" and part.get("num_fcs", 2) == 2:
        part.pop("num_fcs", None)
        part["type"] = "Shared2FCBBoxHead"
    if "anchor_strides" in part:
        anchors = {new: part.pop(old) for old, new in _ANCHORS.items() if old in part}
        part["anchor_generator"] = {"type": "AnchorGenerator", **anchors}
    if str(part.get("type")).endswith("Head") and "target_stds" in part:
        moments = {key: part.pop(key) for key in ("target_means", "target_stds") if key in part}
        part["bbox_coder"] = {"type": "DeltaXYWHBBoxCoder", **moments}
    return part
