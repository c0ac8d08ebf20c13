"""Faster R-CNN traces as it is, once its RoIAlign is the op that ONNX has."""

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor

from mmda.structures import Pyramid


def roi_align_op(pyramid: Pyramid, boxes: Tensor, levels: Tensor, bins: int, samples: int, step: int = 1) -> Tensor:
    """`roi_align` for one image."""

    def pool(level: int, rois: Tensor) -> Tensor:
        scale = 1 / pyramid.strides[level]
        return torchvision.ops.roi_align(pyramid.maps[level], rois, bins, scale, samples, True)[..., ::step, ::step]

    rois = F.pad(boxes[0], (1, 0))
    if len(pyramid.maps) == 1:
        return pool(0, rois)
    owners = [torch.where(levels[0] == level)[0] for level in range(len(pyramid.maps))]
    pooled = torch.cat([pool(level, rois[own]) for level, own in enumerate(owners)])
    order = torch.cat(owners)
    torch._check(order.shape[0] == rois.shape[0])
    places = torch.zeros_like(levels[0]).scatter(0, order, torch.arange(rois.shape[0]))
    return pooled.index_select(0, places)
