"""The two stages together."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.models.detectors.base import is_lowered, raise_to
from mmda.models.detectors.faster_rcnn.roi_head import BatchedRoIHead
from mmda.models.detectors.faster_rcnn.rpn_head import BatchedRPNHead
from mmda.models.detectors.pyramid_detector import PyramidDetector
from mmda.models.weights.class_rows import ClassRows
from mmda.structures import Boxes, ImageBatch, Instances, Pyramid, ScoredBoxes, Step


@MODELS.register_module()
class BatchedFasterRCNN(PyramidDetector):
    """Takes the config of MMDetection's `FasterRCNN`, C4 or FPN."""

    box_losses = ("loss_rpn_bbox", "loss_bbox")
    sure_score = 0.8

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
        count = roi_head["bbox_head"]["num_classes"]
        super().__init__(data_preprocessor=data_preprocessor, backbone=backbone, neck=neck, num_classes=count)
        self.train_cfg, self.test_cfg = ConfigDict(train_cfg or {}), ConfigDict(test_cfg)

        def build_head(cfg: dict, stage: str) -> Any:
            return MODELS.build({**cfg, "train_cfg": self.train_cfg.get(stage), "test_cfg": self.test_cfg[stage]})

        self.rpn_head: BatchedRPNHead = build_head(rpn_head, "rpn")
        self.roi_head: BatchedRoIHead = build_head(roi_head, "rcnn")
        self.strides, self.min_score = self.rpn_head.strides, self.test_cfg["rcnn"]["score_thr"]
        self.map_channels, self.instance_channels = self.rpn_head.in_channels, self.roi_head.vector_size
        self.most_boxes = self.test_cfg["rcnn"]["max_per_img"]
        self.always_instances = self.label_free_instances = False
        roi_strides = list(self.roi_head.bbox_roi_extractor.featmap_strides)
        if roi_strides != self.strides[: len(roi_strides)]:
            raise InputError(f"The RoI strides {roi_strides} must open the RPN's, {self.strides}.")

    def loss(self, batches: Sequence[ImageBatch]) -> list[Step]:
        return [self._step(batch, pyramid) for batch, pyramid in zip(batches, self.extract(batches), strict=True)]

    def _step(self, batch: ImageBatch, pyramid: Pyramid) -> Step:
        targets = batch.targets()
        if targets is None and not self.always_instances:
            return Step(batch, {}, pyramid)
        proposals = self.propose(pyramid)
        losses, rois = ({}, None) if targets is None else self.detection_losses(pyramid, proposals, targets)
        if rois is None or self.label_free_instances:
            rois = self.roi_head.embed_random(pyramid, proposals)
        return Step(batch, losses, pyramid, rois)

    def propose(self, pyramid: Pyramid) -> ScoredBoxes:
        """Proposals under the training settings."""
        return self.rpn_head.propose(self.rpn_head.gated(pyramid), self.train_cfg["rpn_proposal"])

    def detection_losses(
        self, pyramid: Pyramid, proposals: ScoredBoxes, truth: Boxes
    ) -> tuple[dict[str, Tensor], Instances]:
        """Faster R-CNN's four losses, and the RoIs that the second stage saw."""
        rpn_losses = self.rpn_head.losses(self.rpn_head.gated(pyramid), truth, self.data_preprocessor.pad_size_divisor)
        roi_losses, rois = self.roi_head.losses(pyramid, proposals, truth)
        return {**rpn_losses, **roi_losses}, rois

    def detect(self, pyramid: Pyramid) -> ScoredBoxes:
        proposals = self.rpn_head.propose(self.rpn_head.gated(pyramid), self.test_cfg["rpn"])
        return self.roi_head.detect(pyramid, proposals, self.min_score)

    def last_stage(self) -> nn.Module | None:
        return self.roi_head.shared_head if self.roi_head.with_shared_head else None

    def class_rows(self) -> Mapping[str, ClassRows]:
        layers = {"fc_cls": ClassRows()}
        if not self.roi_head.bbox_head.reg_class_agnostic:
            layers["fc_reg"] = ClassRows(width=4)
        kinds = ("weight", "bias")
        return {f"roi_head.bbox_head.{name}.{kind}": rows for name, rows in layers.items() for kind in kinds}

    def provide_instances(self, label_free: bool) -> None:
        self.always_instances, self.label_free_instances = True, label_free or self.label_free_instances

    def for_inference(self, dtype: torch.dtype) -> None:
        super().for_inference(dtype)
        for linear in getattr(self.roi_head.bbox_head, "shared_fcs", ()):
            linear.to(dtype)

    @staticmethod
    def set_classes(settings: Any, count: int) -> None:
        settings["roi_head"]["bbox_head"]["num_classes"] = count

    @staticmethod
    def make_room(settings: Any, boxes: int) -> None:
        if is_lowered(settings["test_cfg"]["rcnn"]):
            return
        raise_to(settings["test_cfg"]["rcnn"], max_per_img=boxes)
        for proposals in (settings["test_cfg"]["rpn"], (settings.get("train_cfg") or {}).get("rpn_proposal", {})):
            raise_to(proposals, max_per_img=3 * boxes, nms_pre=6 * boxes)

    @staticmethod
    def completed(settings: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
        """The stored parts replace the config's, which keeps its SE banks, image size, samplers and thresholds."""
        pixels = {key: value for key, value in stored["data_preprocessor"].items() if key in ("mean", "std", "bgr")}
        own = {**settings, "data_preprocessor": {**settings["data_preprocessor"], **pixels}}
        for part in ("backbone", "neck", "rpn_head", "roi_head"):
            banks = {key: value for key, value in (settings.get(part) or {}).items() if key.startswith("adaptor")}
            own[part] = stored.get(part) and {**stored[part], **banks}
        return own
