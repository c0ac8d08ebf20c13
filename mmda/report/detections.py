"""A detector's boxes, drawn."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from mmda.formats import Detections
from mmda.report.drawing import draw_boxes


def draw_detections(image: np.ndarray, found: Detections, classes: Sequence[str], min_score: float) -> Image.Image:
    shown = found.scores >= min_score
    pairs = zip(found.labels[shown], found.scores[shown], strict=True)
    captions = [f"{classes[label]} {score:.2f}" for label, score in pairs]
    return draw_boxes(image, found.boxes[shown], captions, found.labels[shown])
