"""Filling a backbone from the weights that its `init_cfg` names."""

from typing import Any

from mmdet.models.backbones import ResNet
from mmengine.runner import CheckpointLoader
from torch import nn

from mmda.models.backbones.convnext import OUTPUT_NORMS, TimmConvNeXt
from mmda.models.weights.files import ADAPTOR, load_weights, read_weights
from mmda.models.weights.hub import is_hub_name

BACKBONE_REMEDY = "give its path by --backbone-weights (model.backbone.init_cfg.checkpoint in a config)"


def init_backbone(backbone: Any, last_stage: nn.Module | None, pretrained: bool) -> None:
    """`last_stage` is a C4 detector's RoI network, which the same file fills."""
    init_cfg = getattr(backbone, "init_cfg", None)
    if not (isinstance(init_cfg, dict) and init_cfg["type"] == "Pretrained"):
        backbone.init_weights()
        return
    name = init_cfg["checkpoint"]
    if not pretrained:
        return
    if not (isinstance(backbone, ResNet | TimmConvNeXt) or is_hub_name(name)):
        backbone.init_weights()  # others rename keys in their own ways
        return
    if "://" in name and not is_hub_name(name):
        content = CheckpointLoader.load_checkpoint(name, map_location="cpu")
        state = content.get("state_dict", content)
    else:
        state = read_weights(name, BACKBONE_REMEDY)["state_dict"]
    if prefix := init_cfg.get("prefix", "").rstrip("."):
        state = {key.removeprefix(f"{prefix}."): value for key, value in state.items() if key.startswith(f"{prefix}.")}
    load_weights(backbone, state, name, optional=(ADAPTOR, OUTPUT_NORMS, "conv_offset", *_plugin_names(backbone)))
    if last_stage is not None:
        load_weights(last_stage, state, name)


def _plugin_names(backbone: nn.Module) -> set[str]:
    """The layers that `plugins` adds to a ResNet, which its ImageNet weights lack."""
    places = [f"after_conv{number}_plugin_names" for number in (1, 2, 3)]
    return {f".{name}." for block in backbone.modules() for place in places for name in getattr(block, place, ())}
