"""The library's set losses, in float32, with regions to ignore and with their parts weighted."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision.ops import box_convert

from mmda.geometry import coverage, iou
from mmda.models.detectors.transformers.network import as_float32
from mmda.models.precision import full_precision
from mmda.structures import IGNORED, Boxes

Labels = Sequence[Mapping[str, Tensor]]


def library_labels(targets: Boxes, frames: Tensor) -> Labels:
    """Boxes as center and size, in shares of each image's frame (B, 2). Regions to ignore ride along."""
    shares = targets.boxes / frames.flip(1).repeat(1, 2)[:, None]
    return [
        {
            "class_labels": labels[labels >= 0],
            "boxes": box_convert(boxes[labels >= 0], "xyxy", "cxcywh"),
            "ignored": boxes[labels == IGNORED],
        }
        for boxes, labels in zip(shares, targets.labels, strict=True)
    ]


def loss_with_regions(
    library_loss: Callable[..., Any],
    logits: Tensor,
    labels: Labels,
    device: torch.device,
    boxes: Tensor,
    config: Any,
    layer_logits: Tensor | None = None,
    layer_boxes: Tensor | None = None,
    **more: Any,
) -> Any:
    """Stands in for a model's `loss_function`, which would learn a region to ignore as background."""
    if not (logits.isfinite().all() and boxes.isfinite().all()):
        raise FloatingPointError("Non-finite boxes")  # the matcher would fail on them
    more = {name: as_float32(value) for name, value in more.items()}
    with full_precision(logits):
        logits = _spare(logits, boxes, labels)
        if layer_logits is not None and layer_boxes is not None:
            batch_axis = int("enc_topk_logits" not in more)  # RT-DETR's kin have the layers second
            layer_logits, layer_boxes = (each.movedim(batch_axis, 0) for each in (layer_logits, layer_boxes))
            layer_logits = _spare(layer_logits, layer_boxes, labels).movedim(0, batch_axis)
            layer_boxes = layer_boxes.movedim(0, batch_axis)
        if more.get("enc_topk_logits") is not None:
            more["enc_topk_logits"] = _spare(more["enc_topk_logits"], more["enc_topk_bboxes"], labels)
        return library_loss(logits, labels, device, boxes, config, layer_logits, layer_boxes, **more)


def _spare(logits: Tensor, boxes: Tensor, labels: Labels) -> Tensor:
    """No gradient for the class of a query that lies mostly in a region to ignore, unless it is on an object."""
    if not any(len(each["ignored"]) for each in labels):
        return logits
    spared = []
    for corners, each in zip(box_convert(boxes.detach(), "cxcywh", "xyxy"), labels, strict=True):
        on_object = (iou(box_convert(each["boxes"], "cxcywh", "xyxy"), corners) >= 0.5).any(-2)
        spared.append((coverage(each["ignored"], corners) > 0.5).any(-2) & ~on_object)
    return torch.where(torch.stack(spared)[..., None], logits.detach(), logits)


def weighted_parts(total: Tensor, parts: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Terms that add up to `total`, with each kind summed over the decoder's layers.

    Some models report their parts unweighted. A part's weight is the total's derivative by it.
    """
    parts = {name: part for name, part in parts.items() if part.requires_grad}
    weights = torch.autograd.grad(total, list(parts.values()), retain_graph=True, materialize_grads=True)
    terms: dict[str, Any] = defaultdict(int)
    for (name, part), weight in zip(parts.items(), weights, strict=True):
        terms["_".join(name.split("_")[:2])] += weight * part
    return dict(terms)
