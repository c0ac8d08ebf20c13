"""The SE adaptor bank of Wang et al., "Towards universal object detection by domain attention" (2019)."""

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.models.precision import full_precision


@MODELS.register_module()
class SEAdaptorBank(nn.Module):
    """Scales each channel by a gate that a label-free router mixes from several SE branches.

    With `start_as_identity` the gate is 2 * sigmoid and starts at exactly 1, which leaves a
    pretrained network as it was. Without, it is the paper's plain sigmoid, which starts near 0.5.
    """

    def __init__(
        self, *, channels: int, adaptors: int = 2, reduction: int = 16, start_as_identity: bool = True
    ) -> None:
        super().__init__()
        hidden = max(channels // reduction, 1)
        self.squeeze = nn.ModuleList(nn.Linear(channels, hidden) for _ in range(adaptors))
        self.excite = nn.ModuleList(nn.Linear(hidden, channels) for _ in range(adaptors))
        self.router = nn.Linear(channels, adaptors)
        self.gain = 2.0 if start_as_identity else 1.0
        if start_as_identity:
            for parameter in self.excite.parameters():
                nn.init.zeros_(parameter)

    def gate(self, pooled: Tensor) -> Tensor:
        """(B, C) channel means to (B, C) gates."""
        pairs = zip(self.squeeze, self.excite, strict=True)
        excitations = torch.stack([excite(squeeze(pooled).relu()) for squeeze, excite in pairs], 1)
        routing = self.router(pooled).softmax(1)
        return self.gain * (routing[..., None] * excitations).sum(1).sigmoid()

    def forward(self, features: Tensor, real: Tensor) -> Tensor:
        """`features` is (B, C, h, w), and `real` (B, h, w) is false on padding."""
        mask = real.flatten(1)[:, None]
        # Scaled by a power of two, which is exact, so that the sum fits float16.
        totals = (mask.to(features.dtype) / 256) @ features.permute(0, 2, 3, 1).flatten(1, 2)
        with full_precision(features):
            gate = self.gate(256 * totals[:, 0].float() / mask.sum(2))
        return features * gate.to(features.dtype)[:, :, None, None]
