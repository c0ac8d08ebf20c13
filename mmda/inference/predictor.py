"""Image files to boxes in original pixels."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from mmengine.model import revert_sync_batchnorm

from mmda.datasets.batch import Sample, collate
from mmda.formats import Detections, load_image
from mmda.inference.progress_bar import progress_bar
from mmda.models.detectors.base import Detector
from mmda.models.precision import DTYPES, autocast, choose_precision, default_device
from mmda.structures import ImageBatch, Pyramid, ScoredBoxes

READ_AHEAD = 4


class Predictor:
    """Takes `detector` over, and rewrites its layers for speed.

    Images go through one at a time, so that no image's boxes depend on its neighbours.
    `labels` gives each of the detector's classes another label, or -1 to drop its boxes.
    """

    def __init__(self, detector: Detector, precision: str = "auto", labels: Sequence[int] | None = None) -> None:
        self.device = default_device()
        self.labels = np.arange(detector.num_classes) if labels is None else np.array(labels)
        self.precision = choose_precision(precision, self.device)
        self.detector: Detector = revert_sync_batchnorm(detector).eval().requires_grad_(False)
        self.detector.for_inference(DTYPES[self.precision])
        self.detector.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prepare(self, image: np.ndarray) -> tuple[ImageBatch, tuple[int, int]]:
        preprocessor = self.detector.data_preprocessor
        return collate([Sample(preprocessor.resize(image))], preprocessor.pad_size_divisor), image.shape[:2]

    @torch.inference_mode()
    def detect(self, batch: ImageBatch, size: tuple[int, int]) -> Detections:
        """In the pixels of an image of `size`: height, then width."""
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
        labels = self.labels[found.labels[0].cpu().numpy()[kept]]
        return Detections(*(part[labels >= 0] for part in (boxes[kept], scores[kept], labels)))

    def __call__(self, image: np.ndarray) -> Detections:
        """`image` is (H, W, 3) uint8 RGB."""
        return self.detect(*self.prepare(image))

    def mirrored(self, image: np.ndarray) -> Detections:
        """What it finds in the mirror image, turned back."""
        found = self(np.ascontiguousarray(image[:, ::-1]))
        found.boxes[:, [0, 2]] = image.shape[1] - found.boxes[:, [2, 0]]
        return found

    def over_files(self, paths: Sequence[str], title: str = "Detecting") -> Iterator[Detections]:
        """Decodes the next files while the detector runs. Shows progress under `title`."""
        with ThreadPoolExecutor(READ_AHEAD) as pool:
            ahead: deque[Future] = deque()
            for number in progress_bar(range(len(paths)), title):
                for path in paths[number + len(ahead) : number + READ_AHEAD]:
                    ahead.append(pool.submit(lambda path: self.prepare(load_image(path)), path))
                yield self.detect(*ahead.popleft().result())
