"""Image files to boxes in original pixels."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import nn

from mmda.datasets.batch import ImageBatch, Sample, collate
from mmda.evaluation.progress_bar import progress_bar
from mmda.formats import Detections, load_image
from mmda.models import BatchedFasterRCNN
from mmda.models.allocator import keep_freed_memory
from mmda.models.layers.pyramid import Pyramid
from mmda.models.layers.residual import fold_norms
from mmda.models.precision import DTYPES, autocast, choose_precision, default_device

READ_AHEAD = 4


class Predictor:
    """Takes `detector` over, and rewrites its layers for speed.

    Images go through one at a time, so that no image's boxes depend on its neighbours.
    """

    def __init__(self, detector: BatchedFasterRCNN, precision: str = "auto") -> None:
        keep_freed_memory()
        self.device = default_device()
        self.precision = choose_precision(precision, self.device)
        self.detector = detector.eval().requires_grad_(False)
        fold_norms(detector)
        detector.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        head = detector.roi_head.bbox_head
        for module in detector.modules():  # cast once, where autocast would cast at every call
            if isinstance(module, nn.Conv2d) or module in getattr(head, "shared_fcs", ()):
                module.to(DTYPES[self.precision])

    def prepare(self, image: np.ndarray) -> tuple[ImageBatch, tuple[int, int]]:
        preprocessor = self.detector.data_preprocessor
        return collate([Sample(preprocessor.resize(image))], preprocessor.pad_size_divisor), image.shape[:2]

    def detect(self, batch: ImageBatch, size: tuple[int, int]) -> Detections:
        return self.boxes(self.features(batch), size)

    @torch.inference_mode()
    def features(self, batch: ImageBatch) -> Pyramid:
        with autocast(self.precision, self.device):
            return self.detector.extract([batch.to(self.device)])[0]

    @torch.inference_mode()
    def boxes(self, pyramid: Pyramid, size: tuple[int, int]) -> Detections:
        """In the pixels of an image of `size`: height, then width."""
        with autocast(self.precision, self.device):
            found = self.detector.detect(pyramid)
        boxes, scores, labels, resized = (part[0].cpu().numpy() for part in (*found, pyramid.sizes))
        boxes = boxes / np.tile(resized[::-1], 2) * np.tile(size[::-1], 2)
        kept = (scores >= 0) & (boxes[:, 2:] > boxes[:, :2]).all(1)
        return Detections(boxes[kept], scores[kept], labels[kept])

    def __call__(self, image: np.ndarray) -> Detections:
        """`image` is (H, W, 3) uint8 RGB."""
        return self.detect(*self.prepare(image))

    def over_files(self, paths: Sequence[str], title: str = "Detecting") -> Iterator[Detections]:
        """Decodes the next files while the detector runs. Shows progress under `title`."""
        with ThreadPoolExecutor(READ_AHEAD) as pool:
            ahead: deque[Future] = deque()
            for number in progress_bar(range(len(paths)), title):
                for path in paths[number + len(ahead) : number + READ_AHEAD]:
                    ahead.append(pool.submit(lambda path: self.prepare(load_image(path)), path))
                yield self.detect(*ahead.popleft().result())
