"""Adversarial alignment as in DA Faster R-CNN (Chen et al., 2018)."""

from collections.abc import Mapping
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor

from mmda.errors import InputError
from mmda.models.adaptation.objective import Objective, means
from mmda.models.detectors.base import Detector
from mmda.models.layers.gradient_reversal import scale_gradient
from mmda.models.losses.center_loss import DomainCenterLoss
from mmda.models.losses.masked import shares
from mmda.models.losses.scale_loss import log_rms
from mmda.structures import Instances, Pyramid, Step


@MODELS.register_module()
class AdversarialAlignment(Objective):
    """The image head, the instance head, their consistency and the bound on the target's scale. Each may be None.

    With `label_free_rois`, the instance head sees random proposals from both domains. Without, it
    sees the source RoIs of the detection loss, which ground truth has enriched with objects.
    """

    image_head: Any
    instance_head: Any

    def __init__(
        self,
        *,
        image_head: dict | None,
        instance_head: dict | None,
        loss_consistency: dict | None,
        loss_scale: dict | None = None,
        label_free_rois: bool = False,
    ) -> None:
        super().__init__()
        if loss_consistency and not (image_head and instance_head):
            raise InputError("loss_consistency needs both image_head and instance_head.")
        self.head_cfgs, self.label_free_rois = (image_head, instance_head), label_free_rois
        self.loss_consistency = loss_consistency and MODELS.build(loss_consistency)
        self.loss_scale = loss_scale and MODELS.build(loss_scale)

    def attach(self, student: Detector, teacher: Detector | None) -> None:
        super().attach(student, teacher)
        image, instance = self.head_cfgs
        if image and student.map_channels is None:
            raise InputError(
                f"Image-level alignment needs levels of one width, which this {type(student).__name__} lacks."
            )
        if instance:
            student.provide_instances(self.label_free_rois)
        self.image_head = image and MODELS.build({**image, "in_channels": student.map_channels})
        self.instance_head = instance and MODELS.build({**instance, "in_channels": student.instance_channels})

    def forward(self, steps: Mapping[str, Step]) -> dict[str, Tensor]:
        losses = means(
            self.domain_losses(step.features, step.instances, int(stream != "source")) for stream, step in steps.items()
        )
        if self.loss_scale:
            source, target = (steps[stream].features for stream in ("source", "target"))
            losses["loss_scale"] = self.loss_scale(*(log_rms(each.maps, each.real()) for each in (source, target)))
        return losses

    def domain_losses(self, pyramid: Pyramid, rois: Instances | None, domain: int) -> dict[str, Tensor]:
        """One domain's losses. Each image counts equally, and so does each level within it."""
        heads = {}
        if self.image_head:
            weights = torch.cat([shares(real) for real in pyramid.real()], 1) / len(pyramid.maps)
            heads["image"] = self.image_head, self.image_head(pyramid.table, weights)
        if self.instance_head and rois is not None:
            heads["instance"] = self.instance_head, self.instance_head(rois.vectors, shares(rois.valid))
        losses = {
            name.format(level): value
            for level, (head, verdict) in heads.items()
            for name, value in head.losses(verdict, domain).items()
        }
        if self.loss_consistency:
            scale, inputs = self.loss_consistency.feature_gradient, []
            for _, verdict in heads.values():
                inputs += [verdict.logits + scale_gradient(verdict.link, scale), verdict.weights]
            losses["loss_consistency"] = self.loss_consistency(*inputs)
        return losses

    def after_update(self) -> None:
        for module in self.modules():
            if isinstance(module, DomainCenterLoss):
                module.move_centers()
