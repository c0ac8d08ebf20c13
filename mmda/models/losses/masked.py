"""Means over padded tensors."""

import torch
from torch import Tensor


def masked_mean(values: Tensor, mask: Tensor, count: Tensor | None = None) -> Tensor:
    """The sum of `values` where `mask` holds, over `count` (by default their number); 0 for none."""
    return torch.where(mask, values, 0).sum() / (mask.sum() if count is None else count).clamp(min=1)


def shares(mask: Tensor) -> Tensor:
    """Weights that sum to 1 over the true entries of each row, or to 0 where there are none."""
    return mask / mask.sum(-1, keepdim=True).clamp(min=1)
