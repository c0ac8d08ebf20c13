"""The detector in training: Faster R-CNN plus the parts that adapt it."""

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
    """C4 or FPN. A batch with `truth` gets the detection losses; every batch gets `alignment`'s."""

    TRAINING_PARTS = ("alignment",)  # settings and submodules that a finished model leaves behind

    def __init__(self, *, alignment: dict | None = None, **detector: Any) -> None:
        super().__init__(**detector)
        channels = {"map_channels": self.rpn_head.in_channels, "roi_channels": self.roi_head.vector_size}
        self.alignment = MODELS.build({**alignment, **channels}) if alignment else None

    def forward(self, batches: Mapping[str, ImageBatch]) -> dict[str, Tensor]:
        """Scalars, each a mean over the domains that have it. Those named `loss_...` are to be minimised."""
        if self.alignment is not None and "target" not in batches:
            raise InputError("model.alignment needs target images, but train_dataloader.sampler.target is 0.")
        terms = defaultdict(list)
        for (domain, batch), pyramid in zip(batches.items(), self.extract(list(batches.values())), strict=True):
            for name, value in self.domain_losses(pyramid, batch, DOMAINS.index(domain)).items():
                terms[name].append(value)
        return {name: torch.stack(values).mean() for name, values in terms.items()}

    def domain_losses(self, pyramid: Pyramid, batch: ImageBatch, domain: int) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = {}
        proposals = rois = None
        if batch.truth is not None:
            proposals = self.propose(pyramid)
            losses, rois = self.detection_losses(pyramid, proposals, batch.truth)
        if self.alignment is not None:
            if self.alignment.instance_head and (rois is None or self.alignment.label_free_rois):
                rois = self.roi_head.embed_random(pyramid, proposals or self.propose(pyramid))
            losses |= self.alignment(pyramid, rois, domain)
        return losses

    def after_update(self) -> None:
        """Move the state that no optimiser owns."""
        if self.alignment is not None:
            self.alignment.after_update()

    def detector_state(self) -> dict[str, Tensor]:
        """The weights of the finished `BatchedFasterRCNN`."""
        return {k: v for k, v in self.state_dict().items() if k.split(".")[0] not in self.TRAINING_PARTS}
