"""The graph's first half: `Resize` and the padding, in tensor ops."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmda.datasets.resize import Resize


class ImageToCanvas(nn.Module):
    """Gives the padded pixels, the resized height and width, and the original ones.

    The pixels come as (rows, divisor, columns, divisor, 3). That shows the tracer that strides divide their sides.
    """

    def __init__(self, resize: Resize, divisor: int) -> None:
        super().__init__()
        self.resize, self.divisor = resize, divisor

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        original = torch.stack([torch.full((), side) for side in image.shape[:2]])
        size = resized(self.resize, original)
        height, width = size.tolist()
        torch._check(height > 0)
        torch._check(width > 0)
        planes = image.permute(2, 0, 1)[None].float()
        antialias = self.resize.style == "transformers"
        # That filter rounds after each axis, and a DETR's scores can move by 0.1 if it is done once.
        for sides in [(image.shape[0], width), (height, width)] if antialias else [(height, width)]:
            planes = (F.interpolate(planes, sides, mode="bilinear", antialias=antialias) + 0.5).floor()
        step = self.divisor
        rows, columns = ((side + step - 1) // step for side in (height, width))
        planes = F.pad(planes, (0, columns * step - width, 0, rows * step - height))
        return planes[0].permute(1, 2, 0).reshape(rows, step, columns, step, 3), size, original


def resized(resize: Resize, original: Tensor) -> Tensor:
    """`Resize.size` for a tensor of height and width. Each step is the same, in float64, so that it rounds alike."""
    if not resize.keep_ratio:
        return torch.tensor([resize.short_side, resize.long_side])
    long, short = original.double().max(), original.double().min()
    long_side, short_side, zoom = torch.tensor([resize.long_side, resize.short_side, resize.zoom], dtype=torch.float64)
    factor = torch.minimum(long_side / long, short_side / short)
    if resize.style == "mmdet":
        sides = torch.stack([long, short]) * factor + 0.5
    else:
        exact = torch.minimum(short_side, long_side * short / long)
        sides = torch.stack([torch.where(exact.round() == short, long, exact * long / short), exact.round()])
    size = torch.where(original[1] > original[0], sides.flip(0), sides).long().clamp(min=1)
    return size if resize.enlarge else torch.where(factor > zoom, (original * zoom + 0.5).long(), size)
