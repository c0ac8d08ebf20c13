"""Keeps the target's features from outgrowing the source's."""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.models.losses.masked import shares


def log_rms(maps: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """(L,): for each of the `maps` (B, C, h, w), the images' mean log RMS over their `real` (B, h * w) positions."""
    levels = []
    for level, mask in zip(maps, real, strict=True):
        squares = level.float().square().mean(1).flatten(1)
        levels.append(((squares * shares(mask)).sum(1) + 1e-6).log().mean() / 2)
    return torch.stack(levels)


@MODELS.register_module()
class DomainScaleLoss(nn.Module):
    """The squared excess of the target's `log_rms` over the source's, averaged over levels.

    Classifiers that `normalize` cannot see size, and the target has no detection loss to hold it. Without this,
    the detector can fool them by drowning the target's features in a large pattern, which leaves nothing to detect.
    A smaller target is left alone: pulling it up too costs alignment its gain in fog.
    """

    def __init__(self, *, loss_weight: float) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        # The source's size is the detection loss's to set.
        return self.loss_weight * (target - source.detach()).relu().square().mean()
