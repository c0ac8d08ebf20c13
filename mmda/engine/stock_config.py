"""The architecture of a Faster R-CNN checkpoint, ours or MMDetection's, read without running its config."""

import ast
from collections.abc import Mapping
from typing import Any

from mmda.engine.model_file import check_version, detector_config
from mmda.errors import InputError

_BATCHED = {
    "ResNet": "SEAdaptorResNet",
    "ResLayer": "FoldedResLayer",
    "RPNHead": "BatchedRPNHead",
    "StandardRoIHead": "BatchedRoIHead",
}


def stored_architecture(content: Mapping[str, Any], path: str) -> dict[str, Any] | None:
    """The parts that the weights depend on, as a `model` config. None if the file does not say."""
    if "format_version" in content:
        check_version(content, path)
        model = content["model"]
    else:
        meta = content.get("meta") or {}
        settings = _literal_settings(meta.get("cfg") or meta.get("config") or "")
        if "model" not in settings:
            return None
        if settings["model"].get("type") not in ("FasterRCNN", "MaskRCNN"):
            raise InputError(f"{path} holds a {settings['model'].get('type')}, not a Faster R-CNN.")
        model = from_stock(settings["model"], settings.get("img_norm_cfg"))
    parts = {key: model.get(key) for key in ("backbone", "neck", "rpn_head", "roi_head")}
    pixels = {key: value for key, value in model["data_preprocessor"].items() if key in ("mean", "std", "bgr")}
    return detector_config({**parts, "data_preprocessor": pixels})


def from_stock(model: Mapping[str, Any], normalisation: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """MMDetection's model config with our batched parts. Version 2 keeps its `normalisation` apart."""
    pixels = model.get("data_preprocessor") or normalisation
    if not pixels:
        raise InputError("The checkpoint's config does not say how images are normalised.")
    converted = _rename(dict(model))
    converted["roi_head"] = {k: v for k, v in converted["roi_head"].items() if not k.startswith("mask_")}
    if converted["backbone"].get("plugins") and model["backbone"]["type"] == "ResNet":
        converted["backbone"]["type"] = "ResNet"
    converted["backbone"].pop("with_cp", None)
    rgb = pixels.get("bgr_to_rgb") or pixels.get("to_rgb")
    converted["data_preprocessor"] = {"mean": pixels["mean"], "std": pixels["std"], "bgr": not rgb}
    return converted


def _rename(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _BATCHED.get(item, item) if key == "type" else _rename(item) for key, item in value.items()}


class _DictCalls(ast.NodeTransformer):
    """Rewrites dict(a=1) as {"a": 1}, which `ast.literal_eval` accepts."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not (isinstance(node.func, ast.Name) and node.func.id == "dict") or node.args:
            return node
        return ast.Dict([ast.Constant(each.arg) for each in node.keywords], [each.value for each in node.keywords])


def _literal_settings(text: str) -> dict[str, Any]:
    try:
        return {
            node.targets[0].id: ast.literal_eval(_DictCalls().visit(node.value))
            for node in ast.parse(text).body
            if isinstance(node, ast.Assign)
            and isinstance(node.targets[0], ast.Name)
            and node.targets[0].id in ("model", "img_norm_cfg")
        }
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise InputError("The config inside the checkpoint is not plain data, so it is not read.") from error
