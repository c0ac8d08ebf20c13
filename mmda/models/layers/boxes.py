"""Box arithmetic on padded batches, always in float32."""

import math

import torch
from mmdet.models.task_modules import DeltaXYWHBBoxCoder
from torch import Tensor

from mmda.errors import InputError
from mmda.geometry import TINY

MAX_LOG_SCALE = math.log(1000 / 16)  # MMDetection's bound on a decoded box's growth


def clip(boxes: Tensor, sizes: Tensor) -> Tensor:
    """Boxes (B, ..., 4) cut to their images' sizes (B, 2)."""
    limits = sizes.flip(1).repeat(1, 2).view(-1, *[1] * (boxes.dim() - 2), 4)
    return torch.minimum(boxes.clamp(min=0), limits.to(boxes.dtype))


def take(values: Tensor, indices: Tensor) -> Tensor:
    """Rows `indices` (B, N) of each image's `values` (B, M, D)."""
    return values.gather(1, indices[..., None].expand(-1, -1, values.shape[-1]))


class DeltaCoder:
    """MMDetection's `DeltaXYWHBBoxCoder`, for any leading dimensions and with no copy from the host."""

    def __init__(self, stock: DeltaXYWHBBoxCoder) -> None:
        if type(stock) is not DeltaXYWHBBoxCoder or stock.add_ctr_clamp or not stock.clip_border:
            raise InputError("bbox_coder must be a DeltaXYWHBBoxCoder that sets only its means and stds.")
        self.moments = list(zip(stock.means, stock.stds, strict=True))

    def encode(self, priors: Tensor, boxes: Tensor) -> Tensor:
        (prior_center, prior_size), (center, size) = _center_size(priors), _center_size(boxes)
        prior_size = prior_size.clamp(min=TINY)  # padding has no size, and must stay finite
        deltas = torch.cat([(center - prior_center) / prior_size, (size.clamp(min=TINY) / prior_size).log()], -1)
        return torch.stack([(deltas[..., n] - mean) / std for n, (mean, std) in enumerate(self.moments)], -1)

    def decode(self, priors: Tensor, deltas: Tensor) -> Tensor:
        deltas = deltas.float()
        deltas = torch.stack([deltas[..., n] * std + mean for n, (mean, std) in enumerate(self.moments)], -1)
        center, size = _center_size(priors)
        center = center + size * deltas[..., :2]
        half = 0.5 * size * deltas[..., 2:].clamp(-MAX_LOG_SCALE, MAX_LOG_SCALE).exp()
        return torch.cat([center - half, center + half], -1)


def _center_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) * 0.5, boxes[..., 2:] - boxes[..., :2]
