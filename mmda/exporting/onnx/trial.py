"""Trying a finished graph against its detector, as a trace can fix a size or a branch without a word."""

import cv2
import numpy as np
import torch

from mmda.datasets.batch import Sample, collate
from mmda.inference.onnx_finder import open_session
from mmda.models import Detector

AGREEMENT = 0.8  # not all: rounding decides between boxes whose scores nearly tie


class Trial:
    """Notes the boxes of `detector`, whose lowest score is 0, in a drawn image that needs no resizing."""

    def __init__(self, detector: Detector) -> None:
        resize = detector.data_preprocessor.resize
        # Upright if it may be, as the trace is of a wide image.
        height = min(resize.long_side, resize.short_side * 5 // 4 + 1)
        size = (resize.short_side, height) if resize.keep_ratio else (resize.long_side, resize.short_side)
        colours = np.random.default_rng(0).integers(0, 256, (12, 12, 3), dtype=np.uint8)
        self.image = cv2.resize(colours, size, interpolation=cv2.INTER_CUBIC)
        with torch.no_grad():
            found = detector.predict(collate([Sample(self.image)], detector.data_preprocessor.pad_size_divisor))
        kept = found.valid() & (found.boxes[..., 2:] > found.boxes[..., :2]).all(-1)
        self.expected = _rows(*(part[kept].numpy() for part in found))

    def passes(self, graph: bytes) -> bool:
        session = open_session(graph)
        found = _rows(*session.run(None, {"image": self.image, "min_score": np.zeros((), np.float32)}))
        same = (np.abs(found[:, None] - self.expected) < 0.5).all(2)
        return min(same.any(0).sum(), same.any(1).sum()) >= AGREEMENT * max(same.shape)


def _rows(boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """In units of which half is a difference: pixels, fiftieths of a score, and labels."""
    return np.column_stack([boxes, 50 * np.log(scores + 1e-6), labels])
