"""The labeller's trainable backbone: stored tokens to a feature pyramid."""

import torch.nn.functional as F
from mmdet.registry import MODELS
from mmengine.model import BaseDataPreprocessor, BaseModule
from torch import Tensor, nn

from mmda.datasets.resize import Resize
from mmda.tiling import Tiling


@MODELS.register_module()
class TokenPreprocessor(BaseDataPreprocessor):
    """Stands where pixels would be normalised. A token counts as 16 by 16 pixels of the resized image."""

    pad_size_divisor = 16

    def __init__(self, *, resize: dict, tiling: dict | None = None) -> None:
        super().__init__()
        self.resize = Resize(**resize)
        self.tiling = Tiling(**tiling) if tiling else None

    def forward(self, tokens: Tensor, sizes: Tensor) -> Tensor:  # type: ignore[override]
        return tokens.float().permute(0, 3, 1, 2)


@MODELS.register_module()
class TokenPyramid(BaseModule):
    """Maps at strides 8, 16, 32 and 64, all from the one map of tokens, as in ViTDet (Li et al., 2022)."""

    def __init__(self, *, in_channels: int, hidden: int, out_channels: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout2d(dropout)
        self.reduce = nn.Conv2d(in_channels, hidden, 1)
        self.mix = nn.Conv2d(hidden, hidden, 3, padding=1)
        self.fine = nn.Conv2d(hidden, 4 * out_channels, 1)
        self.coarse = nn.Conv2d(hidden, out_channels, 1)

    def forward(self, tokens: Tensor) -> list[Tensor]:
        hidden = self.reduce(self.dropout(tokens))
        hidden = hidden + self.mix(hidden.relu())
        maps = [F.pixel_shuffle(self.fine(hidden), 2), self.coarse(hidden)]
        for _ in range(2):
            maps.append(F.avg_pool2d(maps[-1], 2, ceil_mode=True))
        return maps
