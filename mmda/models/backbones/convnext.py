"""timm's small ConvNeXts (Liu et al., 2022) as a backbone, under timm's parameter names."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmda.models.precision import full_precision

OUTPUT_NORMS = "output_norms."  # the parameters that a classifier's weights lack


class _Depthwise(nn.Conv2d):
    """In float32 on a CPU, where the 16-bit kernels for a 7x7 gradient cannot be counted on. It is little work."""

    def forward(self, maps: Tensor) -> Tensor:
        with full_precision(maps if maps.is_cpu else None):
            return super().forward(maps.float())


@MODELS.register_module()
class TimmConvNeXt(BaseModule):
    """`dims` and `depths` are the four stages'. The stem and the first `frozen_stages` do not train."""

    def __init__(
        self,
        *,
        dims: Sequence[int],
        depths: Sequence[int],
        out_indices: Sequence[int],
        frozen_stages: int,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        from timm.layers import LayerNorm2d  # slow to import
        from timm.models.convnext import ConvNeXt

        network: Any = ConvNeXt(dims=tuple(dims), depths=tuple(depths), conv_mlp=True, num_classes=0)
        self.stem, self.stages, self.out_indices = network.stem, network.stages, list(out_indices)
        for stage, width in zip(network.stages, dims, strict=True):
            for block in stage.blocks:
                block.conv_dw = _Depthwise(width, width, 7, padding=3, groups=width)
        # Nothing else bounds a stage's output.
        self.output_norms = nn.ModuleList(LayerNorm2d(dims[stage]) for stage in out_indices)
        for part in [self.stem, *self.stages][: frozen_stages + 1]:
            part.requires_grad_(False)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return tuple(norm(maps[stage + 1]) for stage, norm in zip(self.out_indices, self.output_norms, strict=True))
