"""A ResNet with SE adaptor banks, under MMDetection's parameter names."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from mmdet.models.backbones import ResNet
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.models.layers.residual import conv_norm, run_block
from mmda.structures.pyramid import real_positions

STEM_STRIDE = 4


@MODELS.register_module()
class SEAdaptorResNet(ResNet):
    """MMDetection's `ResNet`, with a bank in every block of `adaptor_stages` (1 to 4).

    Banks train in frozen stages too. Without any, this computes what `ResNet` does.
    """

    def __init__(self, *, adaptor_stages: Sequence[int] = (), adaptor: dict | None = None, **resnet: Any) -> None:
        if resnet.get("plugins") or resnet.get("with_cp"):
            raise InputError("SEAdaptorResNet takes neither plugins nor with_cp. Use MMDetection's ResNet.")
        super().__init__(**resnet)
        self.has_banks = bool(adaptor_stages)
        for stage in adaptor_stages:
            if not 1 <= stage <= self.num_stages:
                raise InputError(f"adaptor_stages has {stage}, but the stages are 1 to {self.num_stages}.")
            channels = self.base_channels * 2 ** (stage - 1) * self.block.expansion
            for block in getattr(self, f"layer{stage}"):
                block.adaptor = MODELS.build({"type": "SEAdaptorBank", **(adaptor or {}), "channels": channels})

    def _freeze_stages(self) -> None:
        super()._freeze_stages()
        for name, parameter in self.named_parameters():
            if ".adaptor." in name:
                parameter.requires_grad = True

    def forward(self, images: Tensor, sizes: Tensor | None = None) -> tuple[Tensor, ...]:
        """`sizes` (B, 2) keeps padding out of the banks' averages. MMDetection's detectors give none."""
        if sizes is None and self.has_banks:
            sizes = _unpadded_sizes(images)
        if self.deep_stem:
            features = self.maxpool(self.stem(images))
        else:  # the ReLU commutes with the pooling, and costs a quarter after it
            features = self.maxpool(conv_norm(self.conv1, self.norm1, images)).relu()
        outputs, stride = [], STEM_STRIDE
        for stage, name in enumerate(self.res_layers):
            stride *= self.strides[stage]
            for block in getattr(self, name):
                bank = getattr(block, "adaptor", None)
                features = run_block(block, features, bank and partial(_gate, bank, sizes, stride))
            if stage in self.out_indices:
                outputs.append(features)
        return tuple(outputs)


def _unpadded_sizes(images: Tensor) -> Tensor:
    """Padding is zero after normalising, which no pixel is unless the mean is in whole numbers."""
    real = (images != 0).any(1)
    lines = real.any(2), real.any(1)
    return torch.stack([line.shape[1] - line.flip(1).int().argmax(1) for line in lines], 1)


def _gate(bank: nn.Module, sizes: Any, stride: int, branch: Tensor) -> Tensor:
    return bank(branch, real_positions(sizes, branch.shape[2], branch.shape[3], stride))
