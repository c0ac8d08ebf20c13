"""Building a transformers detector from plain data, offline, and fitting it to mixed precision."""

from collections.abc import Mapping
from types import MethodType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.models.precision import full_precision

# These mask their padding, and give boxes as shares of the image. The others give shares of the padded canvas.
MASKED = ("detr", "conditional_detr", "deformable_detr", "table-transformer")
MODEL_TYPES = (*MASKED, "rt_detr", "rt_detr_v2", "d_fine", "yolos")
# Settings that name code or downloads, or that the run decides.
_DROPPED = {"attn_implementation", "auto_map", "quantization_config", "use_pretrained_backbone", "architectures"}
_DROPPED |= {"transformers_version", "dtype", "torch_dtype", "id2label", "label2id", "num_labels"}
_BODIES = ("backbone", "encoder")  # nearly all of the work, and no box arithmetic


def plain_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that shape the network."""
    kept: dict[str, Any] = {
        key: plain_config(value) if isinstance(value, Mapping) else value
        for key, value in config.items()
        if not key.startswith("_") and key not in _DROPPED
    }
    if kept.get("model_type") == "timm_backbone":
        kept["backbone"] = kept["backbone"].split(".")[0]  # the rest names pretrained weights
    else:
        kept.pop("backbone", None)  # transformers would look the name up on the hub
    return kept


def check_model_type(name: Any) -> None:
    if name not in MODEL_TYPES:
        raise InputError(f"mmda does not run transformers' {name!r} models. It runs {', '.join(MODEL_TYPES)}.")


def build_network(config: Mapping[str, Any], num_classes: int) -> Any:
    """The library's own model, with random weights."""
    check_model_type(config.get("model_type"))
    from transformers import AutoConfig, AutoModelForObjectDetection

    settings = AutoConfig.for_model(**plain_config(config), num_labels=num_classes)
    return AutoModelForObjectDetection.from_config(settings, trust_remote_code=False)


def fit_to_autocast(network: Any) -> None:
    """Leave 16 bits to the backbone and the encoder. Boxes in bfloat16 would be off by pixels."""
    base = network.base_model
    exact = [part for part in network.children() if part is not base]
    exact += [part for name, part in base.named_children() if name not in _BODIES]
    for part in exact:
        for module in part if isinstance(part, nn.ModuleList) else [part]:
            module.forward = MethodType(_in_float32, module)  # a deep copy binds it to the copy
    for module in network.modules():
        if type(module).__name__.endswith("FrozenBatchNorm2d"):
            module.forward = MethodType(_frozen_norm, module)


def as_float32(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value


def _in_float32(module: nn.Module, *args: Any, **kwargs: Any) -> Any:
    with full_precision(next(module.parameters(), None)):
        return type(module).forward(module, *map(as_float32, args), **{k: as_float32(v) for k, v in kwargs.items()})


def _frozen_norm(norm: Any, features: Tensor) -> Tensor:
    """One pass in the features' type. The library's takes two in float32, which outweigh the convolutions."""
    return F.batch_norm(features, norm.running_mean, norm.running_var, norm.weight, norm.bias)


def encoder_maps(config: Any, output: Any, canvas: torch.Size) -> tuple[list[Tensor], list[int]]:
    """The encoder's output as maps (B, C, h, w), and their strides."""
    if config.model_type == "yolos":  # a class token, the patches, then the queries
        tokens, strides = output.last_hidden_state[:, 1 : -config.num_detection_tokens], [config.patch_size]
        shapes = [[side // config.patch_size for side in canvas]]
    elif config.model_type in MASKED:
        levels = getattr(config, "num_feature_levels", 1)
        strides = [8 * 2**level for level in range(levels)] if levels > 1 else [16 if config.dilation else 32]
        tokens, shapes = output.encoder_last_hidden_state, [[-(-side // s) for side in canvas] for s in strides]
    else:
        return list(output.encoder_last_hidden_state), list(config.feat_strides)
    parts = tokens.split([height * width for height, width in shapes], 1)
    return [part.mT.unflatten(2, shape) for part, shape in zip(parts, shapes, strict=True)], strides
