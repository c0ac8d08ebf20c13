"""MMDetection's one-stage detectors, with their own heads, losses and decoding."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmdet.models.dense_heads import YOLOV3Head
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmda.errors import InputError
from mmda.models.detectors.base import is_lowered, raise_to
from mmda.models.detectors.pyramid_detector import PyramidDetector
from mmda.models.precision import full_precision
from mmda.models.weights.class_rows import ClassRows
from mmda.structures import EMPTY, IGNORED, Boxes, ImageBatch, Pyramid, ScoredBoxes, Step

Outputs = list[list[Tensor]]  # each of a head's outputs, on each level


@MODELS.register_module()
class OneStageDetector(PyramidDetector):
    """Takes the config of a `SingleStageDetector`, whose `type`, such as RetinaNet, becomes `architecture`."""

    box_losses = ("loss_bbox", "loss_bbox_rf", "loss_dfl", "loss_iou", "loss_l1", "loss_wh", "loss_xy")

    def __init__(
        self,
        *,
        architecture: str,
        data_preprocessor: dict,
        backbone: dict,
        bbox_head: dict,
        test_cfg: dict,
        neck: dict | None = None,
        train_cfg: dict | None = None,
    ) -> None:
        count = bbox_head["num_classes"]
        super().__init__(data_preprocessor=data_preprocessor, backbone=backbone, neck=neck, num_classes=count)
        self.head_cfg = ConfigDict({**bbox_head, "train_cfg": train_cfg, "test_cfg": test_cfg})
        self.bbox_head = MODELS.build(self.head_cfg.copy())
        if not hasattr(self.bbox_head, "prior_generator"):
            raise InputError(f"{architecture}'s {bbox_head['type']} has no anchors or points, which mmda needs.")
        if not hasattr(self.bbox_head, "loss_cls"):  # MMDetection 3.3's decoding reads it, and its SSDHead has none
            self.bbox_head.loss_cls = None
        channels = self.bbox_head.in_channels
        widths = {channels} if isinstance(channels, int) else set(channels)
        self.map_channels = widths.pop() if len(widths) == 1 else None
        self.strides = [stride for stride, _ in self.bbox_head.prior_generator.strides]
        self.min_score = test_cfg.get("score_thr", self.min_score)
        self.most_boxes = test_cfg.get("max_per_img")

    def loss(self, batches: Sequence[ImageBatch]) -> list[Step]:
        return [
            Step(batch, {} if (targets := batch.targets()) is None else self._losses(pyramid, targets), pyramid)
            for batch, pyramid in zip(batches, self.extract(batches), strict=True)
        ]

    def outputs(self, pyramid: Pyramid) -> Outputs:
        """In float32, as the head works out its boxes in the type that it is given."""
        return [[level.float() for level in output] for output in self.bbox_head(tuple(pyramid.maps))]

    def _losses(self, pyramid: Pyramid, targets: Boxes) -> dict[str, Tensor]:
        outputs = self.outputs(pyramid)
        if (targets.labels == IGNORED).any():
            outputs = _without_gradient(outputs, _ignored_positions(pyramid, targets))
        objects = [
            InstanceData(bboxes=boxes[labels >= 0], labels=labels[labels >= 0])
            for boxes, labels in zip(*targets, strict=True)
        ]
        with full_precision(targets.boxes):
            return self.bbox_head.loss_by_feat(*outputs, objects, self._metas(pyramid))

    def detect(self, pyramid: Pyramid) -> ScoredBoxes:
        outputs, cfg = self.outputs(pyramid), ConfigDict({**self.bbox_head.test_cfg, "score_thr": self.min_score})
        with full_precision(pyramid.sizes):
            found = self.bbox_head.predict_by_feat(*outputs, batch_img_metas=self._metas(pyramid), cfg=cfg)

        def slots(name: str, fill: float) -> Tensor:
            parts = [each[name] for each in found]
            spare = parts[0].new_full((1, *parts[0].shape[1:]), fill)  # an image with no boxes still has a slot
            return pad_sequence([*parts, spare], batch_first=True, padding_value=fill)[:-1]

        return ScoredBoxes(slots("bboxes", 0), slots("scores", EMPTY), slots("labels", 0))

    def _metas(self, pyramid: Pyramid) -> list[dict[str, Any]]:
        step = self.data_preprocessor.pad_size_divisor
        return [
            {"img_shape": tuple(size), "pad_shape": tuple(-(-side // step) * step for side in size)}
            for size in pyramid.sizes.tolist()
        ]

    def class_rows(self) -> Mapping[str, ClassRows]:
        """Found by what grows with one more class, as each head names its layers in its own way."""
        own = self.bbox_head.state_dict()
        grown = MODELS.build({**self.head_cfg, "num_classes": self.num_classes + 1}).state_dict()
        before = 5 if isinstance(self.bbox_head, YOLOV3Head) else 0  # its box and objectness
        return {
            f"bbox_head.{key}": ClassRows(anchors=len(grown[key]) - len(tensor), before=before)
            for key, tensor in own.items()
            if tensor.shape[:1] != grown[key].shape[:1]
        }

    @staticmethod
    def set_classes(settings: Any, count: int) -> None:
        settings["bbox_head"]["num_classes"] = count

    @staticmethod
    def make_room(settings: Any, boxes: int) -> None:
        if not is_lowered(settings["test_cfg"]):
            raise_to(settings["test_cfg"], max_per_img=boxes, nms_pre=10 * boxes)


def _ignored_positions(pyramid: Pyramid, targets: Boxes) -> list[Tensor]:
    """For each level, (B, 1, h, w): whether a position lies in a region to ignore, and in no object."""
    x1, y1, x2, y2 = targets.boxes[..., None].unbind(2)
    masks = []
    for (height, width), stride in zip(pyramid.shapes, pyramid.strides, strict=True):
        y, x = (torch.arange(length, device=x1.device) * stride for length in (height, width))
        # Heads put a position's center at its cell's corner or middle. Either one inside a box counts.
        rows, columns = ((y + stride / 2 >= y1) & (y <= y2)).float(), ((x + stride / 2 >= x1) & (x <= x2)).float()
        regions, objects = ((rows * kind[..., None]).mT @ columns > 0 for kind in _kinds(targets))
        masks.append((regions & ~objects)[:, None])
    return masks


def _kinds(targets: Boxes) -> tuple[Tensor, Tensor]:
    return targets.labels == IGNORED, targets.labels >= 0


def _without_gradient(outputs: Outputs, masks: Sequence[Tensor]) -> Outputs:
    """Most heads' losses have no regions to ignore, and would learn them as background."""
    return [
        [torch.where(mask, level.detach(), level) for level, mask in zip(output, masks, strict=True)]
        for output in outputs
    ]
