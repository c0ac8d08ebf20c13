"""Learning from a model's boxes on unlabelled images as if they were labels."""

from collections.abc import Mapping
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor

from mmda.errors import InputError
from mmda.models.adaptation.fusion import count_labels, fuse, sure_boxes, without_covering_regions
from mmda.models.adaptation.objective import Objective, means
from mmda.models.detectors.base import Detector
from mmda.structures import Boxes, ImageBatch, Step


class SelfTraining(Objective):
    """The detector's losses on the boxes that a subclass's `targets` gives.

    Args:
        burn_in: The fraction of the run that trains on the source alone.
        regress: Whether box regression learns from them too.
    """

    def __init__(self, *, burn_in: float, regress: bool = True) -> None:
        super().__init__()
        self.burn_in, self.regress = burn_in, regress

    def reads(self, batch: ImageBatch) -> bool:
        return batch.truth is None

    def forward(self, steps: Mapping[str, Step]) -> dict[str, Tensor]:
        return means(self._scalars(step) for step in steps.values())

    def _scalars(self, step: Step) -> dict[str, Tensor]:
        skipped = () if self.regress else self.student.box_losses
        kept = {
            name.replace("loss", "loss_target"): value
            for name, value in step.losses.items()
            if "loss" in name and name not in skipped
        }
        assert step.batch.pseudo is not None
        return kept | {"pseudo_labels": count_labels(step.batch.pseudo)}


@MODELS.register_module()
class LabellerBoxes(SelfTraining):
    """The labeller's boxes. DINO Teacher (Lavoie et al., 2025) learns them without box regression."""

    needs_pseudo_labels = True

    def targets(self, batch: ImageBatch) -> Boxes:
        assert batch.pseudo is not None
        return without_covering_regions(batch.pseudo)


@MODELS.register_module()
class TeacherBoxes(SelfTraining):
    """The boxes that the live teacher finds in the weak view, above `threshold` or the detector's `sure_score`."""

    def __init__(self, *, burn_in: float, regress: bool = True, threshold: float | None = None) -> None:
        super().__init__(burn_in=burn_in, regress=regress)
        self.wanted_threshold = threshold

    def attach(self, student: Detector, teacher: Detector | None) -> None:
        super().attach(student, teacher)
        self.threshold = self.teacher.sure_score if self.wanted_threshold is None else self.wanted_threshold
        if not 0 <= self.threshold <= 1:
            raise InputError(f"model.self_training.threshold must be from 0 to 1, not {self.threshold}.")

    @torch.no_grad()
    def targets(self, batch: ImageBatch) -> Boxes | None:
        return sure_boxes(self.teacher.predict(batch), self.threshold)


@MODELS.register_module()
class FusedBoxes(TeacherBoxes):
    """The labeller's boxes, fused with the teacher's.

    All else is background. Soft targets there would leave nothing to push a false box down, and
    the teacher's boxes would multiply.

    Args:
        teacher_from: The fraction of the run before the teacher has a say. Until then it is mostly the
            source-only model, whose false boxes the student would learn, and then confirm.
    """

    needs_pseudo_labels = True

    def __init__(self, *, teacher_from: float = 0.0, **settings: Any) -> None:
        super().__init__(**settings)
        self.teacher_from, self.teaching = teacher_from, True

    def before_update(self, done: float) -> None:
        self.teaching = done >= self.teacher_from

    @torch.no_grad()
    def targets(self, batch: ImageBatch) -> Boxes:
        assert batch.pseudo is not None
        if not self.teaching:
            return without_covering_regions(batch.pseudo)
        return fuse(batch.pseudo, self.teacher.predict(batch), self.threshold)
