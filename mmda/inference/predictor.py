"""A detector at work: pixels to boxes in original pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from mmengine.model import revert_sync_batchnorm

from mmda.datasets.batch import Sample, collate
from mmda.datasets.scale import unknown_tiling
from mmda.formats import Detections
from mmda.inference.finder import Finder, relabelled
from mmda.models.allocator import ShapeWatch
from mmda.models.detectors.base import Detector
from mmda.models.layers.winograd import use_winograd
from mmda.models.precision import DTYPES, autocast, choose_precision, default_device
from mmda.scoring.average_precision import MOST_DETECTIONS
from mmda.structures import ImageBatch, Pyramid, ScoredBoxes
from mmda.tiling import Tiling


def tiling_of(detector: Detector) -> Tiling:
    preprocessor = detector.data_preprocessor
    tiling = preprocessor.tiling or unknown_tiling(preprocessor.resize)
    chosen_by_user = (detector.most_boxes or 0) < MOST_DETECTIONS  # no default is that low
    return replace(tiling, most_boxes=None if chosen_by_user else detector.most_boxes)


class Predictor(Finder):
    """Takes `detector` over, and rewrites its layers for speed.

    Images go through one at a time, so that no image's boxes depend on its neighbours.
    `labels` gives each of the detector's classes another label, or -1 to drop its boxes.
    """

    def __init__(self, detector: Detector, precision: str = "auto", labels: Sequence[int] | None = None) -> None:
        self.device, self.shapes = default_device(), ShapeWatch()
        self.labels = np.arange(detector.num_classes) if labels is None else np.array(labels)
        self.tiling, self.min_score = tiling_of(detector), detector.min_score
        self.precision = choose_precision(precision, self.device)
        self.detector: Detector = revert_sync_batchnorm(detector).eval().requires_grad_(False)
        self.detector.for_inference(DTYPES[self.precision])
        use_winograd(self.detector)
        self.detector.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prepare(self, image: np.ndarray) -> tuple[ImageBatch, tuple[int, int]]:
        preprocessor = self.detector.data_preprocessor
        return collate([Sample(preprocessor.resize(image))], preprocessor.pad_size_divisor), image.shape[:2]

    @torch.inference_mode()
    def detect(self, batch: ImageBatch, size: tuple[int, int]) -> Detections:
        """In the pixels of an image of `size`: height, then width."""
        self.shapes.note(batch.images.shape)
        with autocast(self.precision, self.device):
            return self._rescaled(self.detector.predict(batch.to(self.device)), batch, size)

    @torch.inference_mode()
    def inspect(self, image: np.ndarray) -> tuple[Detections, Pyramid]:
        batch, size = self.prepare(image)
        with autocast(self.precision, self.device):
            found, features = self.detector.inspect(batch.to(self.device))
        return self._rescaled(found, batch, size), features

    def _rescaled(self, found: ScoredBoxes, batch: ImageBatch, size: tuple[int, int]) -> Detections:
        boxes, scores = (part[0].float().cpu().numpy() for part in (found.boxes, found.scores))
        boxes = boxes / np.tile(batch.sizes[0].numpy()[::-1], 2) * np.tile(size[::-1], 2)
        kept = (scores >= self.detector.min_score) & (boxes[:, 2:] > boxes[:, :2]).all(1)
        return relabelled(Detections(boxes[kept], scores[kept], found.labels[0].cpu().numpy()[kept]), self.labels)

    def look(self, image: np.ndarray) -> Detections:
        return self.detect(*self.prepare(image))
