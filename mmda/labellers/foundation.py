"""Detection heads on a frozen foundation model, as in DINO Teacher (Lavoie et al., 2025)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mmda.datasets.batch import Sample
from mmda.formats import Detections
from mmda.geometry import nested
from mmda.inference.predictor import Predictor
from mmda.labellers import token_pyramid  # noqa: F401  (registers the heads' parts)
from mmda.labellers.base import LABELLERS
from mmda.labellers.token_dataset import Tokenizer, token_batch
from mmda.models import BatchedFasterRCNN
from mmda.runs.stored_detector import build_stored, read_stored

NESTED = 0.7
HEADROOM, ROOM = 1.5, 864 * 448  # a factor, and the pixels up to which it is given
MOST_BOXES = 600  # in one window, however few the source had. Its tokens could tell no more apart


@LABELLERS.register_module()
class FoundationLabeller:
    """`heads` is a model file that was trained on a `TokenDataset` of the same `foundation`."""

    def __init__(
        self, *, classes: Sequence[str], heads: str, foundation: Mapping[str, Any], min_score: float, precision: str
    ) -> None:
        stored = read_stored(heads)
        BatchedFasterRCNN.make_room(stored.spec(), MOST_BOXES)
        detector, _ = build_stored(stored, min_score)
        self.predictor = Predictor(detector, precision)
        # Its window is as small as the source's images. A target with more pixels would lose small objects in it.
        window = detector.data_preprocessor.resize
        self.headroom = float(np.clip(np.sqrt(ROOM / (window.long_side * window.short_side)), 1, HEADROOM))
        long, short = (round(side * self.headroom) for side in (window.long_side, window.short_side))
        self.tokenizer = Tokenizer(replace(window, long_side=long, short_side=short), foundation, precision)

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        return [self._label(image) for image in images]

    def _label(self, image: np.ndarray) -> Detections:
        batch = token_batch([Sample(self.tokenizer(image, self.tokenizer.zooms[0]))])
        return without_parts(self.predictor.detect(batch, image.shape[:2]))


def without_parts(found: Detections) -> Detections:
    """Drop each box that mostly lies in, or mostly covers, a surer one of its class.

    Coarse tokens yield such boxes on parts and groups of objects, and NMS lets them through.
    """
    kept = np.ones(len(found.scores), bool)
    rivals = nested(found.boxes, found.boxes, NESTED) & (found.labels[:, None] == found.labels)
    for number in range(len(kept)):
        kept[number] = not (kept & rivals[number])[:number].any()
    return Detections(found.boxes[kept], found.scores[kept], found.labels[kept])
