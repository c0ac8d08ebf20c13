"""A foundation model's tokens in place of pixels. Its weights never change, so each image runs once."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from mmdet.registry import DATASETS

from mmda.datasets.array_cache import ArrayCache
from mmda.datasets.batch import ImageBatch, Sample, collate
from mmda.datasets.domain_pair import DomainPairDataset
from mmda.datasets.image_cache import load_record
from mmda.datasets.resize import Resize
from mmda.formats import ImageRecord
from mmda.models.foundation.dinov2 import PATCH, DINOv2
from mmda.models.foundation.token_pyramid import TokenPreprocessor
from mmda.models.precision import DTYPES, choose_precision, default_device
from mmda.models.weights import read_weights

STRIDE = TokenPreprocessor.pad_size_divisor
_REMEDY = (
    "give its path by --foundation-weights (labeller.foundation.weights in a config). --method aldi needs no such file"
)


class View(NamedTuple):
    """An image at `zoom` times the size at which the student sees it."""

    record: ImageRecord
    zoom: float

    @property
    def path(self) -> str:
        return self.record.path


class TokenCache(ArrayCache[View]):
    """Keeps the views of `source` at each of the foundation's `zooms`, then those of `target` at the first."""

    def __init__(
        self,
        source: Sequence[ImageRecord],
        target: Sequence[ImageRecord],
        resize: Resize,
        max_gb: float,
        foundation: Mapping[str, Any],
    ) -> None:
        state, device = read_weights(foundation["weights"], _REMEDY)["state_dict"], default_device()
        precision = choose_precision(foundation["precision"], device)
        self.model = DINOv2(state, foundation["depths"], device, DTYPES[precision])
        self.resize, self.zooms = resize, foundation["zooms"]
        digest = hashlib.sha256(ascii((self.model.taps, precision, device.type)).encode())
        for _, tensor in sorted(state.items()):
            digest.update(tensor.float().numpy().tobytes())
        views = [View(record, zoom) for zoom in self.zooms for record in source]
        views += [View(record, self.zooms[0]) for record in target]
        super().__init__(views, max_gb, kind="tokens", dtype=np.float16, recipe=digest.hexdigest())

    def shape(self, view: View) -> tuple[int, ...]:
        sides = self.resize.size(view.record.width, view.record.height)[::-1]
        return (*(max(round(side * view.zoom / PATCH), 1) for side in sides), self.model.channels)

    def compute(self, view: View) -> np.ndarray:
        height, width = (tokens * PATCH for tokens in self.shape(view)[:2])
        rule = cv2.INTER_AREA if width < view.record.width else cv2.INTER_CUBIC
        image = cv2.resize(load_record(view.record), (width, height), interpolation=rule)
        return self.model(torch.from_numpy(image)).half().cpu().numpy()


@DATASETS.register_module()
class TokenDataset(DomainPairDataset):
    """Batches whose `images` are (B, h, w, C) tokens, with sizes and boxes at STRIDE pixels a token."""

    def __init__(self, *, foundation: dict, **dataset: Any) -> None:
        self.foundation = foundation
        super().__init__(**dataset)

    def build_cache(self, records: Sequence[ImageRecord], resize: Resize, max_gb: float) -> ArrayCache:
        return TokenCache(records, [], resize, max_gb, self.foundation)

    def read(self, record: ImageRecord, rng: np.random.Generator) -> np.ndarray:
        return self.cache.read(View(record, rng.choice(self.foundation["zooms"])))

    def collate(self, samples: Sequence[Sample]) -> ImageBatch:
        return token_batch(samples)


def token_batch(samples: Sequence[Sample]) -> ImageBatch:
    tokens, sizes, truth = collate(samples, 1)
    return ImageBatch(tokens, sizes * STRIDE, truth and truth._replace(boxes=truth.boxes * STRIDE))
