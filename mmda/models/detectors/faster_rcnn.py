"""Faster R-CNN on padded batches: the detector that a run leaves behind."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmda.datasets.batch import Boxes, ImageBatch
from mmda.errors import InputError
from mmda.models.backbones.se_adaptor_resnet import SEAdaptorResNet
from mmda.models.dense_heads.rpn_head import BatchedRPNHead
from mmda.models.layers.nms import ScoredBoxes
from mmda.models.layers.pyramid import Pyramid
from mmda.models.roi_heads.roi_head import BatchedRoIHead, RoIs
from mmda.models.weights import ADAPTOR, load_weights, read_weights


@MODELS.register_module()
class BatchedFasterRCNN(nn.Module):
    """Takes the config of MMDetection's `FasterRCNN`, and has its parameter names."""

    def __init__(
        self,
        *,
        data_preprocessor: dict,
        backbone: dict,
        rpn_head: dict,
        roi_head: dict,
        test_cfg: dict,
        neck: dict | None = None,
        train_cfg: dict | None = None,
    ) -> None:
        super().__init__()
        self.train_cfg, self.test_cfg = ConfigDict(train_cfg or {}), ConfigDict(test_cfg)

        def build_head(cfg: dict, stage: str) -> Any:
            return MODELS.build({**cfg, "train_cfg": self.train_cfg.get(stage), "test_cfg": self.test_cfg[stage]})

        self.data_preprocessor = MODELS.build(data_preprocessor)
        self.backbone = MODELS.build(backbone)
        self.neck = MODELS.build(neck) if neck else None
        self.rpn_head: BatchedRPNHead = build_head(rpn_head, "rpn")
        self.roi_head: BatchedRoIHead = build_head(roi_head, "rcnn")
        roi_strides = list(self.roi_head.bbox_roi_extractor.featmap_strides)
        if roi_strides != self.rpn_head.strides[: len(roi_strides)]:
            raise InputError(f"The RoI strides {roi_strides} must open the RPN's, {self.rpn_head.strides}.")

    def init_weights(self, pretrained: bool = True) -> None:
        """Initialise the heads. A ResNet's `Pretrained` weights also fill the C4 detector's last stage."""
        for part in (self.neck, self.rpn_head, self.roi_head):
            if isinstance(part, BaseModule):
                part.init_weights()
        init_cfg = getattr(self.backbone, "init_cfg", None)
        if not (isinstance(init_cfg, dict) and init_cfg["type"] == "Pretrained"):
            self.backbone.init_weights()
        elif pretrained and isinstance(self.backbone, SEAdaptorResNet):
            state = read_weights(init_cfg["checkpoint"])["state_dict"]
            load_weights(self.backbone, state, init_cfg["checkpoint"], optional=(ADAPTOR,))
            if self.roi_head.with_shared_head:
                load_weights(self.roi_head.shared_head, state, init_cfg["checkpoint"])
        elif pretrained:
            self.backbone.init_weights()

    def extract(self, batches: Sequence[ImageBatch]) -> list[Pyramid]:
        """Each batch's features: in one pass when their shapes agree, as padding one to another costs more."""
        if len({batch.images.shape[1:] for batch in batches}) > 1:
            return [pyramid for batch in batches for pyramid in self.extract([batch])]
        sizes = torch.cat([batch.sizes for batch in batches])
        images = torch.cat([batch.images for batch in batches]) if len(batches) > 1 else batches[0].images
        images = self.data_preprocessor(images, sizes)
        maps = self.backbone(images, sizes) if isinstance(self.backbone, SEAdaptorResNet) else self.backbone(images)
        if self.neck is not None:
            maps = self.neck(maps)
        counts = [batch.sizes.shape[0] for batch in batches]
        shares = zip(*(level.split(counts) for level in maps), strict=True) if len(batches) > 1 else [maps]
        return [Pyramid(own, self.rpn_head.strides, b.sizes) for own, b in zip(shares, batches, strict=True)]

    def detect(self, pyramid: Pyramid) -> ScoredBoxes:
        proposals = self.rpn_head.propose(self.rpn_head.gated(pyramid), self.test_cfg["rpn"])
        return self.roi_head.detect(pyramid, proposals)

    def predict(self, batch: ImageBatch) -> ScoredBoxes:
        return self.detect(self.extract([batch])[0])

    def propose(self, pyramid: Pyramid) -> ScoredBoxes:
        """Proposals under the training settings."""
        return self.rpn_head.propose(self.rpn_head.gated(pyramid), self.train_cfg["rpn_proposal"])

    def detection_losses(
        self, pyramid: Pyramid, proposals: ScoredBoxes, truth: Boxes
    ) -> tuple[dict[str, Tensor], RoIs]:
        """Faster R-CNN's four losses, and the RoIs that the second stage saw."""
        rpn_losses = self.rpn_head.losses(self.rpn_head.gated(pyramid), truth, self.data_preprocessor.pad_size_divisor)
        roi_losses, rois = self.roi_head.losses(pyramid, proposals, truth)
        return {**rpn_losses, **roi_losses}, rois
