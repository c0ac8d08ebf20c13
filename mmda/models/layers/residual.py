"""MMDetection's residual blocks, run with frozen batch norm folded into the convolutions."""

from collections.abc import Callable
from typing import Any

import torch
from mmdet.models.backbones.resnet import BasicBlock, Bottleneck, ResNet
from torch import Tensor, nn


def conv_norm(conv: Any, norm: Any, features: Tensor) -> Tensor:
    # Folding costs a pass over the weights, and saves one over the features.
    if not _foldable(conv, norm) or conv.weight.numel() > features.numel():
        return norm(conv(features))
    return conv._conv_forward(features, *_folded(conv, norm))


@torch.no_grad()
def fold_norms(model: nn.Module) -> None:
    """For inference: fold the ResNet norms of `model` into their convolutions once and for all."""
    for module in list(model.modules()):
        if not isinstance(module, ResNet | BasicBlock | Bottleneck):
            continue
        places = [(module, f"conv{n}", getattr(module, f"norm{n}_name", "")) for n in (1, 2, 3)]
        if isinstance(shortcut := getattr(module, "downsample", None), nn.Sequential):
            places.append((shortcut, str(len(shortcut) - 2), str(len(shortcut) - 1)))
        for owner, conv_name, norm_name in places:
            conv, norm = getattr(owner, conv_name, None), getattr(owner, norm_name, None)
            if conv is not None and _foldable(conv, norm):
                conv.weight, conv.bias = (nn.Parameter(part, False) for part in _folded(conv, norm))
                setattr(owner, norm_name, nn.Identity())


def weight_and_bias(conv: Any, norm: Any) -> tuple[Tensor, Tensor] | None:
    """The one convolution that does what `conv` and `norm` do, if there is one."""
    if isinstance(norm, nn.Identity):
        return conv.weight, conv.bias
    return _folded(conv, norm) if _foldable(conv, norm) else None


def _foldable(conv: Any, norm: Any) -> bool:
    return type(conv) is nn.Conv2d and isinstance(norm, nn.BatchNorm2d) and not norm.training


def _folded(conv: Any, norm: Any) -> tuple[Tensor, Tensor]:
    scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
    return conv.weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale


def run_block(block: Any, features: Tensor, gate: Callable[[Tensor], Tensor] | None = None) -> Tensor:
    """`gate` acts on the residual branch, after its last norm and before the skip is added."""
    branch = finish_branch(block, conv_norm(block.conv1, block.norm1, features))
    if gate is not None:
        branch = gate(branch)
    if isinstance(block.downsample, nn.Sequential):
        *pools, conv, norm = block.downsample
        features = conv_norm(conv, norm, pools[0](features) if pools else features)
    return branch.add_(features).relu_()


def finish_branch(block: nn.Module, branch: Tensor) -> Tensor:
    """The residual branch, from the output of its first norm to that of its last."""
    for number in (2, 3) if isinstance(block, Bottleneck) else (2,):
        branch = conv_norm(getattr(block, f"conv{number}"), getattr(block, f"norm{number}"), branch.relu_())
    return branch
