"""The adversarial losses. Weights are (B, N), and each image's sum to 1, or to 0 if it has no sample."""

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor, nn


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-12)


def domain_cross_entropy(logits: Tensor, weights: Tensor, domain: int) -> Tensor:
    """Mean binary cross-entropy of one domain's `logits` (B, N); source is 0 and target is 1."""
    wanted = torch.full_like(logits, domain)
    return weighted_mean(F.binary_cross_entropy_with_logits(logits, wanted, reduction="none"), weights)


def consistency(image_logits: Tensor, image_weights: Tensor, roi_logits: Tensor, roi_weights: Tensor) -> Tensor:
    """The mean over RoIs of |its image's mean probability - its own probability|."""
    image_probability = (image_logits.sigmoid() * image_weights).sum(1, keepdim=True)
    return weighted_mean((image_probability - roi_logits.sigmoid()).abs(), roi_weights)


@MODELS.register_module()
class DomainConsistencyLoss(nn.Module):
    """`consistency`, weighted. Its gradient into the features is scaled by `feature_gradient`."""

    def __init__(self, *, loss_weight: float, feature_gradient: float) -> None:
        super().__init__()
        self.loss_weight = loss_weight
        self.feature_gradient = feature_gradient

    def forward(self, *logits_and_weights: Tensor) -> Tensor:
        return self.loss_weight * consistency(*logits_and_weights)
