"""The region proposal network on padded batches."""

from typing import Any

import torch
import torch.nn.functional as F
from mmdet.models.dense_heads import RPNHead
from mmdet.registry import MODELS
from torch import Tensor

from mmda.errors import InputError
from mmda.models.detectors.faster_rcnn.box_loss import box_loss, check_box_loss
from mmda.models.detectors.faster_rcnn.sampling import BoxSampler, Samples
from mmda.models.layers.boxes import DeltaCoder, clip, take
from mmda.models.layers.nms import select_boxes
from mmda.models.losses.masked import masked_mean
from mmda.structures import EMPTY, Boxes, ScoredBoxes
from mmda.structures.pyramid import Pyramid, flatten_levels


@MODELS.register_module()
class BatchedRPNHead(RPNHead):
    """MMDetection's `RPNHead`, with its settings and weights. `adaptor` puts an SE bank on its input."""

    cell_anchors: Tensor

    def __init__(self, *, adaptor: dict | None = None, **rpn: Any) -> None:
        super().__init__(**rpn)
        if self.num_convs != 1 or not self.use_sigmoid_cls:
            raise InputError("BatchedRPNHead needs num_convs=1 and a sigmoid loss_cls.")
        check_box_loss(self)
        self.adaptor = None
        if adaptor is not None:
            self.adaptor = MODELS.build({"type": "SEAdaptorBank", **adaptor, "channels": self.in_channels})
        self.strides = [stride for stride, _ in self.prior_generator.strides]
        self.register_buffer("cell_anchors", torch.stack(self.prior_generator.base_anchors), persistent=False)
        self.coder = DeltaCoder(self.bbox_coder)
        if self.train_cfg:
            self.box_sampler = BoxSampler(self.train_cfg)

    def gated(self, pyramid: Pyramid) -> Pyramid:
        """What the other methods take: the features, after the bank if there is one."""
        if self.adaptor is None:
            return pyramid
        pairs = zip(pyramid.maps, pyramid.real(), strict=True)
        return Pyramid([self.adaptor(level, real) for level, real in pairs], pyramid.strides, pyramid.sizes)

    def anchors(self, pyramid: Pyramid) -> list[Tensor]:
        """For each level, (h * w * anchors a position, 4), in the table's order."""
        levels = []
        for (height, width), stride, cell in zip(pyramid.shapes, self.strides, self.cell_anchors, strict=True):
            y = torch.arange(height, device=cell.device)[:, None].expand(height, width)
            x = torch.arange(width, device=cell.device).expand(height, width)
            levels.append((torch.stack([x, y, x, y], -1)[:, :, None].float() * stride + cell).reshape(-1, 4))
        return levels

    @torch.no_grad()
    def propose(self, pyramid: Pyramid, cfg: dict) -> ScoredBoxes:
        levels = []
        for features, anchors in zip(pyramid.maps, self.anchors(pyramid), strict=True):
            hidden = self.rpn_conv(features).relu_()
            logits = flatten_levels([self.rpn_cls(hidden)]).flatten(1).float()
            deltas = flatten_levels([self.rpn_reg(hidden)]).reshape(logits.shape[0], -1, 4)
            # Padding gives every level `nms_pre` slots, whatever the image's size.
            logits, best = F.pad(logits, (0, cfg["nms_pre"]), value=-torch.inf).topk(cfg["nms_pre"])
            filled = best < deltas.shape[1]
            best = best * filled
            boxes = clip(self.coder.decode(anchors[best], take(deltas, best)), pyramid.sizes)
            large = (boxes[..., 2:] - boxes[..., :2] > cfg.get("min_bbox_size", 0)).all(-1)
            levels.append((boxes, torch.where(filled & large, logits.sigmoid(), EMPTY)))
        all_boxes, all_scores = (torch.stack(part, 1) for part in zip(*levels, strict=True))
        return select_boxes(all_boxes, all_scores, cfg)

    @torch.no_grad()
    def sample(self, pyramid: Pyramid, anchors: Tensor, truth: Boxes, size_divisor: int) -> Samples:
        """Sample from `anchors` (A, 4). An image's own padding, to `size_divisor`, counts as background."""
        padded = (pyramid.sizes + size_divisor - 1) // size_divisor * size_divisor
        usable = torch.cat(pyramid.real(padded), 1).repeat_interleave(self.num_base_priors, 1)
        border = self.train_cfg["allowed_border"]
        if border >= 0:
            inside = (anchors[:, :2] >= -border) & (anchors[:, 2:] < pyramid.sizes.flip(1)[:, None] + border)
            usable = usable & inside.all(-1)
        return self.box_sampler.sample(self.box_sampler.assign(anchors[None], usable, truth), truth)

    def score(self, pyramid: Pyramid, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, N) and deltas (B, N, 4) of the anchors `indices` (B, N).

        Only sampled anchors have a gradient, so running the head on their patches alone
        gives the dense head's gradient for a small part of its cost.
        """
        patches = pyramid.patches(indices // self.num_base_priors).flatten(2)
        hidden = F.linear(patches, self.rpn_conv.weight.permute(0, 2, 3, 1).flatten(1), self.rpn_conv.bias).relu()
        logits = F.linear(hidden, self.rpn_cls.weight.flatten(1), self.rpn_cls.bias).float()
        deltas = F.linear(hidden, self.rpn_reg.weight.flatten(1), self.rpn_reg.bias).float()
        cell = (indices % self.num_base_priors)[..., None]
        deltas = deltas.unflatten(2, (-1, 4)).gather(2, cell[..., None].expand(-1, -1, 1, 4))
        return logits.gather(2, cell)[..., 0], deltas[:, :, 0]

    def losses(self, pyramid: Pyramid, truth: Boxes, size_divisor: int) -> dict[str, Tensor]:
        anchors = torch.cat(self.anchors(pyramid))
        samples = self.sample(pyramid, anchors, truth, size_divisor)
        logits, deltas = self.score(pyramid, samples.indices)
        objectness = self.loss_cls(logits, samples.positive.float(), reduction_override="none")
        regression = box_loss(self, self.coder, anchors[samples.indices], deltas, samples)
        # As in MMDetection, each image counts at least one positive and one negative.
        count = torch.stack([samples.positive, samples.valid & ~samples.positive]).sum(2).clamp(min=1).sum()
        return {
            "loss_rpn_cls": masked_mean(objectness, samples.valid, count),
            "loss_rpn_bbox": masked_mean(regression, samples.positive, count),
        }
