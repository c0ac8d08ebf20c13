"""One batch's pass through a detector."""

from typing import NamedTuple

from torch import Tensor

from mmda.structures.batch import ImageBatch
from mmda.structures.pyramid import Pyramid


class Instances(NamedTuple):
    """RoI vectors or decoder queries: what the last layers read."""

    vectors: Tensor  # (B, R, D)
    valid: Tensor  # (B, R)


class Step(NamedTuple):
    batch: ImageBatch  # objectives get it as it was before the strong view
    losses: dict[str, Tensor]  # already weighted; empty if the batch has no targets
    features: Pyramid
    instances: Instances | None = None
