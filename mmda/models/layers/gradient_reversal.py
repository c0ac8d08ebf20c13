"""Gradient reversal (Ganin and Lempitsky, 2015)."""

from mmdet.registry import MODELS
from torch import Tensor, nn


def scale_gradient(values: Tensor, scale: float) -> Tensor:
    """The same values, whose gradient is multiplied by `scale` on its way back."""
    constant = values.detach()
    return constant + scale * (values - constant)


@MODELS.register_module()
class GradientReversal(nn.Module):
    """The identity, with its gradient multiplied by `-strength`."""

    def __init__(self, *, strength: float) -> None:
        super().__init__()
        self.strength = strength

    def forward(self, values: Tensor) -> Tensor:
        return scale_gradient(values, -self.strength)
