"""The second stage on padded batches."""

from functools import partial
from typing import Any

import torch
from mmdet.models.roi_heads import BBoxHead, ConvFCBBoxHead, SingleRoIExtractor, StandardRoIHead
from mmdet.registry import MODELS
from torch import Tensor

from mmda.errors import InputError
from mmda.geometry import area
from mmda.models.detectors.faster_rcnn.box_loss import box_loss, check_box_loss
from mmda.models.detectors.faster_rcnn.res_layer import FoldedResLayer
from mmda.models.detectors.faster_rcnn.roi_align import roi_align
from mmda.models.detectors.faster_rcnn.sampling import UNUSED, BoxSampler, Samples
from mmda.models.layers.boxes import DeltaCoder, clip, take
from mmda.models.layers.nms import select_boxes
from mmda.models.losses.masked import masked_mean
from mmda.models.precision import full_precision
from mmda.structures import EMPTY, Boxes, Instances, Pyramid, ScoredBoxes


@MODELS.register_module()
class BatchedRoIHead(StandardRoIHead):
    """MMDetection's `StandardRoIHead` for boxes, with its settings and weights."""

    def __init__(self, **roi_head: Any) -> None:
        super().__init__(**roi_head)
        head, extractor = self.bbox_head, self.bbox_roi_extractor
        shared = type(head) is BBoxHead or (
            isinstance(head, ConvFCBBoxHead) and not (head.cls_convs or head.cls_fcs or head.reg_convs or head.reg_fcs)
        )
        if not shared or head.loss_cls.use_sigmoid or self.with_mask:
            raise InputError("BatchedRoIHead needs a box head with shared layers, a softmax loss_cls and no mask head.")
        check_box_loss(head)
        layer = extractor.roi_layers[0]
        if type(extractor) is not SingleRoIExtractor or not getattr(layer, "aligned", False):
            raise InputError("BatchedRoIHead needs a SingleRoIExtractor with an aligned RoIAlign.")
        if self.with_shared_head and not isinstance(self.shared_head, FoldedResLayer):
            raise InputError("BatchedRoIHead's shared_head must be a FoldedResLayer.")
        self.pool = roi_align  # ONNX export swaps in an equal op
        self.coder = DeltaCoder(head.bbox_coder)
        self.vector_size = head.fc_cls.in_features
        if self.train_cfg:
            self.box_sampler = BoxSampler(self.train_cfg)

    def embed(self, pyramid: Pyramid, boxes: Tensor) -> Tensor:
        """Boxes (B, R, 4) to vectors (B, R, D)."""
        head, extractor = self.bbox_head, self.bbox_roi_extractor
        levels = (area(boxes).sqrt() / extractor.finest_scale + 1e-6).log2().floor()
        levels = levels.clamp(0, extractor.num_inputs - 1).long()
        layer = extractor.roi_layers[0]
        pool = partial(self.pool, boxes=boxes, levels=levels, bins=layer.output_size[0], samples=layer.sampling_ratio)
        features = self.shared_head(pyramid, pool) if self.with_shared_head else pool(pyramid)
        for conv in getattr(head, "shared_convs", ()):
            features = conv(features)
        if head.with_avg_pool:  # the gradient of a sum is a view, where a mean's is a full copy
            features = features.permute(0, 2, 3, 1).sum((1, 2)) / (features.shape[2] * features.shape[3])
        features = features.flatten(1)
        for linear in getattr(head, "shared_fcs", ()):
            features = linear(features).relu()
        return features.view(boxes.shape[0], -1, self.vector_size)

    def classify(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, R, K + 1), background last, and deltas (B, R, K, 4), both in float32."""
        with full_precision(vectors):
            logits, deltas = self.bbox_head.fc_cls(vectors.float()), self.bbox_head.fc_reg(vectors.float())
        return logits, deltas.unflatten(2, (-1, 4)).expand(-1, -1, self.bbox_head.num_classes, -1)

    @torch.no_grad()
    def sample(self, proposals: ScoredBoxes, truth: Boxes) -> tuple[Tensor, Samples]:
        """The boxes (B, R, 4) to train on, and their matches."""
        boxes, match = proposals.boxes, self.box_sampler.assign(proposals.boxes, proposals.valid(), truth)
        if self.box_sampler.add_truth:
            own = torch.arange(truth.labels.shape[1], device=boxes.device)
            boxes = torch.cat([truth.boxes, boxes], 1)
            match = torch.cat([torch.where(truth.labels >= 0, own, UNUSED), match], 1)
        samples = self.box_sampler.sample(match, truth)
        return take(boxes, samples.indices), samples

    def embed_random(self, pyramid: Pyramid, proposals: ScoredBoxes) -> Instances:
        """As many RoIs as the detection loss samples, drawn without labels."""
        keys = torch.where(proposals.valid(), torch.rand_like(proposals.scores), EMPTY)
        keys, indices = keys.topk(min(self.box_sampler.count, keys.shape[1]))
        return Instances(self.embed(pyramid, take(proposals.boxes, indices)), keys >= 0)

    def losses(self, pyramid: Pyramid, proposals: ScoredBoxes, truth: Boxes) -> tuple[dict[str, Tensor], Instances]:
        head = self.bbox_head
        boxes, samples = self.sample(proposals, truth)
        vectors = self.embed(pyramid, boxes)
        logits, deltas = self.classify(vectors)
        labels = torch.where(samples.positive, samples.truth.labels, head.num_classes)
        classification = head.loss_cls(logits.flatten(0, 1), labels.flatten(), reduction_override="none")
        regression = box_loss(head, self.coder, boxes, class_deltas(deltas, labels), samples)
        losses = {
            "loss_cls": masked_mean(classification.view_as(labels), samples.valid),
            "loss_bbox": masked_mean(regression, samples.positive, samples.valid.sum()),
        }
        return losses, Instances(vectors, samples.valid)

    def detect(self, pyramid: Pyramid, proposals: ScoredBoxes, min_score: float) -> ScoredBoxes:
        logits, deltas = self.classify(self.embed(pyramid, proposals.boxes))
        boxes = clip(self.coder.decode(proposals.boxes[:, :, None], deltas), pyramid.sizes)
        scores = logits.softmax(-1)[..., :-1]
        scores = torch.where((scores > min_score) & proposals.valid()[..., None], scores, EMPTY)
        return select_boxes(boxes.transpose(1, 2), scores.transpose(1, 2), self.test_cfg)


def class_deltas(deltas: Tensor, labels: Tensor) -> Tensor:
    """From `deltas` (B, R, K, 4), those of each RoI's class. Background gets the last class's."""
    index = labels.clamp(max=deltas.shape[2] - 1)[..., None, None].expand(-1, -1, 1, 4)
    return deltas.gather(2, index)[:, :, 0]
