"""The detector in training: Faster R-CNN plus the parts that adapt it."""

import copy
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor

from mmda.datasets.batch import ImageBatch
from mmda.datasets.sampler import DOMAINS
from mmda.errors import InputError
from mmda.models.detectors.faster_rcnn import BatchedFasterRCNN
from mmda.models.layers.pyramid import Pyramid


@MODELS.register_module()
class DomainAdaptiveFasterRCNN(BatchedFasterRCNN):
    """C4 or FPN, with any of these parts.

    Args:
        alignment: Domain classifiers, which see every batch.
        strong_view: Augments what the student sees.
        teacher: An average of the weights. It becomes the finished model.
        self_training: Learns from target batches, once its burn-in is over.
    """

    # Settings and submodules that a finished model leaves behind.
    TRAINING_PARTS = ("alignment", "strong_view", "teacher", "self_training")

    def __init__(
        self,
        *,
        alignment: dict | None = None,
        strong_view: dict | None = None,
        teacher: dict | None = None,
        self_training: dict | None = None,
        **detector: Any,
    ) -> None:
        super().__init__(**copy.deepcopy(detector))
        channels = {"map_channels": self.rpn_head.in_channels, "roi_channels": self.roi_head.vector_size}
        self.alignment = MODELS.build({**alignment, **channels}) if alignment else None
        self.strong_view = MODELS.build(strong_view) if strong_view else None
        self.teacher = MODELS.build({**teacher, "detector": BatchedFasterRCNN(**detector)}) if teacher else None
        self.self_training = MODELS.build(self_training) if self_training else None
        self.burning_in = False

    def before_update(self, step: int, steps: int) -> None:
        """Set the phase. It depends on the step alone, so a resumed run is in the same one."""
        start = self.burn_in_steps(steps)
        self.burning_in = step < start
        if self.teacher is not None and step == 0:
            self.teacher.follow(self, step, steps)
        elif self.teacher is not None and step == start:
            self.load_state_dict(self.teacher.detector.state_dict(), strict=False)

    def burn_in_steps(self, steps: int) -> int:
        return 0 if self.self_training is None else min(round(self.self_training.burn_in * steps), steps - 1)

    def forward(self, batches: Mapping[str, ImageBatch]) -> dict[str, Tensor]:
        """Scalars, each a mean over the domains that have it. Those named `loss_...` are to be minimised."""
        target = batches.get("target")
        if target is None and (self.alignment is not None or self.self_training is not None):
            raise InputError("The model needs target images, but train_dataloader.sampler.target is 0.")
        views = {domain: batch for domain, batch in batches.items() if self._learns_from(domain, batch)}
        if self.strong_view is not None:
            views = {domain: self.strong_view(batch, domain, target) for domain, batch in views.items()}
        terms = defaultdict(list)
        for domain, pyramid in zip(views, self.extract(list(views.values())), strict=True):
            for name, value in self._domain_losses(pyramid, batches[domain], domain).items():
                terms[name].append(value)
            terms["feature_rms"].append(pyramid.maps[-1].detach().float().square().mean().sqrt())
        return {name: torch.stack(values).mean() for name, values in terms.items()}

    def _learns_from(self, domain: str, batch: ImageBatch) -> bool:
        if domain == "source" or self.alignment is not None:
            return True
        return batch.truth is not None if self.self_training is None else not self.burning_in

    def _domain_losses(self, pyramid: Pyramid, batch: ImageBatch, domain: str) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = {}
        proposals = rois = None
        if domain == "target" and self.self_training is not None:
            if not self.burning_in:
                losses, rois = self.self_training(self, self.teacher and self.teacher.detector, pyramid, batch)
        elif batch.truth is not None:
            proposals = self.propose(pyramid)
            losses, rois = self.detection_losses(pyramid, proposals, batch.truth)
        if self.alignment is not None:
            if self.alignment.instance_head and (rois is None or self.alignment.label_free_rois):
                rois = self.roi_head.embed_random(pyramid, proposals or self.propose(pyramid))
            losses |= self.alignment(pyramid, rois, DOMAINS.index(domain))
        return losses

    def after_update(self, step: int, steps: int) -> None:
        """Move the state that no optimiser owns."""
        if self.alignment is not None:
            self.alignment.after_update()
        if self.teacher is not None:
            self.teacher.follow(self, step, steps)

    def detector_state(self) -> dict[str, Tensor]:
        """The weights of the finished `BatchedFasterRCNN`."""
        if self.teacher is not None:
            return self.teacher.detector.state_dict()
        return {k: v for k, v in self.state_dict().items() if k.split(".")[0] not in self.TRAINING_PARTS}
