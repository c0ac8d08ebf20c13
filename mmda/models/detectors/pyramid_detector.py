"""What the families with an MMDetection backbone and neck share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.model import BaseModule

from mmda.errors import InputError
from mmda.models.backbones.pretrained import init_backbone
from mmda.models.backbones.se_adaptor_resnet import SEAdaptorResNet
from mmda.models.detectors.base import Detector
from mmda.models.layers.residual import fold_norms
from mmda.structures import ImageBatch, Pyramid, ScoredBoxes


class PyramidDetector(Detector):
    strides: list[int]

    def __init__(self, *, backbone: dict, neck: dict | None, **detector: Any) -> None:
        super().__init__(**detector)
        if backbone.get("adaptor_stages") and backbone["type"] != "SEAdaptorResNet":
            raise InputError(f"SE banks need a plain ResNet, not a {backbone['type']}. Choose another --method.")
        self.backbone = MODELS.build(backbone)
        self.neck = MODELS.build(neck) if neck else None

    @abstractmethod
    def detect(self, pyramid: Pyramid) -> ScoredBoxes: ...

    def init_weights(self, pretrained: bool = True) -> None:
        for part in self.children():
            if isinstance(part, BaseModule) and part is not self.backbone:
                part.init_weights()
        init_backbone(self.backbone, self.last_stage(), pretrained)

    def last_stage(self) -> torch.nn.Module | None:
        """A part of the head that the backbone's weights fill too."""
        return None

    def maps(self, images: torch.Tensor, sizes: torch.Tensor) -> Sequence[torch.Tensor]:
        images = self.data_preprocessor(images, sizes)
        maps = self.backbone(images, sizes) if isinstance(self.backbone, SEAdaptorResNet) else self.backbone(images)
        return maps if self.neck is None else self.neck(maps)

    def extract(self, batches: Sequence[ImageBatch]) -> list[Pyramid]:
        """Each batch's features: in one pass when their shapes agree, as padding one to another costs more."""
        if len(batches) == 1:
            return [Pyramid(self.maps(batches[0].images, batches[0].sizes), self.strides, batches[0].sizes)]
        if any(batch.images.shape[1:] != batches[0].images.shape[1:] for batch in batches):
            return [self.extract([batch])[0] for batch in batches]
        maps = self.maps(torch.cat([batch.images for batch in batches]), torch.cat([batch.sizes for batch in batches]))
        counts = [batch.sizes.shape[0] for batch in batches]
        shares = zip(*(level.split(counts) for level in maps), strict=True)
        return [Pyramid(own, self.strides, batch.sizes) for own, batch in zip(shares, batches, strict=True)]

    def inspect(self, batch: ImageBatch) -> tuple[ScoredBoxes, Pyramid]:
        (pyramid,) = self.extract([batch])
        return self.detect(pyramid), pyramid

    def predict(self, batch: ImageBatch) -> ScoredBoxes:
        return self.inspect(batch)[0]

    def for_inference(self, dtype: torch.dtype) -> None:
        fold_norms(self)
        for module in self.modules():  # cast once, where autocast would cast at every call
            if type(module) is torch.nn.Conv2d:
                module.to(dtype)
