"""What a labelling phase needs of a labeller."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from mmengine.registry import Registry

from mmda.formats import Detections

LABELLERS = Registry("labeller", scope="mmda")


class Labeller(Protocol):
    """Built from its settings, and from `classes`: the run's class names, which its labels index.

    One with a `headroom` gets windows of up to that many times the side of the source's.
    """

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        """Images are (H, W, 3) uint8 RGB, and boxes are in their pixels. A large image comes in windows."""
