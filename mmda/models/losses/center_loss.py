"""Center loss (Wen et al., 2016), with one center a domain."""

import torch
from mmdet.registry import MODELS
from mmengine.dist import all_reduce
from torch import Tensor, nn

from mmda.models.losses.domain_losses import weighted_mean


def center_distance(features: Tensor, weights: Tensor, center: Tensor) -> Tensor:
    """The squared distance of `features` (B, N, D) to `center` (D,), averaged over samples and D."""
    return weighted_mean((features - center).square().mean(-1), weights)


@MODELS.register_module()
class DomainCenterLoss(nn.Module):
    """The centers stand still during a step, and move once, in `move_centers`, after it."""

    centers: Tensor
    seen: Tensor

    def __init__(self, *, channels: int, loss_weight: float = 1.0, rate: float = 0.5) -> None:
        super().__init__()
        self.loss_weight, self.rate = loss_weight, rate
        self.register_buffer("centers", torch.zeros(2, channels))
        # Each domain's sum of features, then their count.
        self.register_buffer("seen", torch.zeros(2, channels + 1), persistent=False)

    def forward(self, features: Tensor, weights: Tensor, domain: int) -> Tensor:
        features, valid = features.float(), (weights > 0)[..., None]
        self.seen[domain] += torch.cat([features.detach() * valid, valid], -1).sum((0, 1))
        return self.loss_weight * center_distance(features, weights, self.centers[domain])

    @torch.no_grad()
    def move_centers(self) -> None:
        """c -= rate * sum(c - x) / (n + 1), over every rank's samples since the last call."""
        all_reduce(self.seen)
        totals, counts = self.seen[:, :-1], self.seen[:, -1:]
        moved = self.centers - self.rate * (counts * self.centers - totals) / (counts + 1)
        self.centers.copy_(torch.where(moved.isfinite(), moved, self.centers))  # float16 can overflow
        self.seen.zero_()
