"""The C4 detector's RoI network: ResNet's last stage."""

from mmdet.models.roi_heads.shared_heads import ResLayer
from mmdet.registry import MODELS
from torch import Tensor

from mmda.models.layers.residual import run_block


@MODELS.register_module()
class FoldedResLayer(ResLayer):
    """MMDetection's `ResLayer`, with frozen batch norm folded away."""

    def forward(self, features: Tensor) -> Tensor:
        for block in getattr(self, f"layer{self.stage + 1}"):
            features = run_block(block, features)
        return features
