"""Pixels to the backbone's input."""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from mmda.datasets.resize import Resize
from mmda.structures.pyramid import real_positions
from mmda.tiling import Tiling


@MODELS.register_module()
class BatchPreprocessor(BaseDataPreprocessor):
    """Normalises a padded RGB batch, and records the size that the loader has to give it.

    With `bgr`, the backbone gets BGR; `mean` and `std` are in the backbone's channel order.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        *,
        mean: Sequence[float],
        std: Sequence[float],
        resize: dict,
        tiling: dict | None = None,
        bgr: bool = False,
        pad_size_divisor: int = 32,
    ) -> None:
        super().__init__()
        self.resize = Resize(**resize)
        self.tiling = Tiling(**tiling) if tiling else None  # the scale of its training, if the data chose it
        self.bgr = bgr
        self.pad_size_divisor = pad_size_divisor
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32), persistent=False)
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32), persistent=False)

    def forward(self, images: Tensor, sizes: Tensor) -> Tensor:  # type: ignore[override]
        """Images (B, H, W, 3) from 0 to 255 become channels-last (B, 3, H, W), zero on padding."""
        batch, height, width, _ = images.shape
        # Whole rows at a time: a last dimension of 3 is too short to vectorise.
        rows = (images.flip(-1) if self.bgr else images).flatten(2).to(torch.float32, copy=True)
        rows.sub_(self.mean.repeat(width)).div_(self.std.repeat(width))
        values = torch.stack([sizes[:, 0], 3 * sizes[:, 1]], 1)
        rows.masked_fill_(~real_positions(values, height, 3 * width, 1), 0)
        return rows.view(batch, height, width, 3).permute(0, 3, 1, 2)
