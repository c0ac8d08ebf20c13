"""What a method adds to a step."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.models.detectors.base import Detector
from mmda.structures import Boxes, ImageBatch, Step


class Objective(nn.Module):
    """Sees every stream's step at once, and returns scalars. Those with "loss" in their name are minimised."""

    burn_in = 0.0  # the fraction of the run before it takes part
    needs_pseudo_labels = False

    def attach(self, student: Detector, teacher: Detector | None) -> None:
        """Called once. Build layers that depend on the detector here, and refuse one that cannot work."""
        self._models = student, teacher  # in a tuple, as they are not this module's own

    @property
    def student(self) -> Any:
        return self._models[0]

    @property
    def teacher(self) -> Any:
        if self._models[1] is None:
            raise InputError(f"{type(self).__name__} needs model.teacher, and the config has none.")
        return self._models[1]

    def reads(self, batch: ImageBatch) -> bool:
        """Whether `forward` gets this batch's step. A batch that no objective reads costs nothing."""
        return True

    def targets(self, batch: ImageBatch) -> Boxes | None:
        """Boxes for the detector's loss to learn on a batch without real labels."""
        return None

    def forward(self, steps: Mapping[str, Step]) -> dict[str, Tensor]:
        raise NotImplementedError

    def before_update(self, done: float) -> None:
        """`done` is the fraction of the run that lies behind."""

    def after_update(self) -> None:
        """Move the state that no optimiser owns."""


class Supervised(Objective):
    """The detector's own losses, wherever there are real labels."""

    def reads(self, batch: ImageBatch) -> bool:
        return batch.truth is not None

    def forward(self, steps: Mapping[str, Step]) -> dict[str, Tensor]:
        return means(step.losses for step in steps.values())


def scalar(value: Tensor | list[Tensor]) -> Tensor:
    """As MMEngine reduces a loss: a tensor's mean, or the sum of a list's means."""
    return value.mean() if isinstance(value, Tensor) else torch.stack([part.mean() for part in value]).sum()


def means(streams: Iterable[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Each scalar's mean over the streams that have it."""
    terms = defaultdict(list)
    for scalars in streams:
        for name, value in scalars.items():
            terms[name].append(scalar(value))
    return {name: torch.stack(values).mean() for name, values in terms.items()}


def total_loss(scalars: Mapping[str, Tensor]) -> Tensor:
    return torch.stack([value for name, value in scalars.items() if "loss" in name]).sum()
