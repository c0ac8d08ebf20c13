"""The C4 detector's RoI network: ResNet's last stage."""

from collections.abc import Callable

import torch.nn.functional as F
from mmdet.models.roi_heads.shared_heads import ResLayer
from mmdet.registry import MODELS
from torch import Tensor

from mmda.models.layers.residual import finish_branch, run_block, weight_and_bias
from mmda.structures import Pyramid


@MODELS.register_module()
class FoldedResLayer(ResLayer):
    """MMDetection's `ResLayer`, with frozen batch norm folded away."""

    def forward(self, pyramid: Pyramid, pool: Callable[..., Tensor]) -> Tensor:
        """`pool(pyramid, step=n)` is RoIAlign, keeping every nth bin."""
        first, *rest = getattr(self, f"layer{self.stage + 1}")
        openings = [(first.conv1, first.norm1), first.downsample]
        pointwise = [weight_and_bias(conv, norm) for conv, norm in openings if conv.kernel_size == (1, 1)]
        folded = [both for both in pointwise if both is not None]
        if len(folded) < len(openings):
            features = run_block(first, pool(pyramid))
        else:
            # A 1x1 convolution commutes with RoIAlign, and the map has far fewer positions than the RoIs.
            pooled = []
            for (conv, _), (weight, bias) in zip(openings, folded, strict=True):
                mixed = Pyramid([F.conv2d(level, weight) for level in pyramid.maps], pyramid.strides, pyramid.sizes)
                part = pool(mixed, step=conv.stride[0])
                pooled.append(part + bias.to(part.dtype)[:, None, None])
            features = finish_branch(first, pooled[0]).add_(pooled[1]).relu_()
        for block in rest:
            features = run_block(block, features)
        return features
