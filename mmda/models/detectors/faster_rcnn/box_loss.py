"""Both stages' box regression: on deltas, or with `reg_decoded_bbox` on boxes, as IoU losses need."""

from typing import Any

import torch
from torch import Tensor

from mmda.errors import InputError
from mmda.models.detectors.faster_rcnn.sampling import Samples
from mmda.models.layers.boxes import DeltaCoder


def check_box_loss(head: Any) -> None:
    name = type(head.loss_bbox).__name__
    if "IoU" in name and not head.reg_decoded_bbox:
        raise InputError(f"{name} compares boxes, not deltas. Set reg_decoded_bbox=True beside it.")


def box_loss(head: Any, coder: DeltaCoder, priors: Tensor, deltas: Tensor, samples: Samples) -> Tensor:
    """(B, N): each sample's loss. It means nothing where the sample is not positive."""
    if not head.reg_decoded_bbox:
        return head.loss_bbox(deltas, coder.encode(priors, samples.truth.boxes), reduction_override="none").sum(-1)
    # Padding has no size, and its gradient would not be a number.
    unit = (torch.arange(4, device=priors.device) // 2).float()
    found, wanted = (
        torch.where(samples.positive[..., None], boxes, unit).flatten(0, 1)
        for boxes in (coder.decode(priors, deltas), samples.truth.boxes)
    )
    return head.loss_bbox(found, wanted, reduction_override="none").view(*samples.positive.shape, -1).sum(-1)
