"""A foundation model's tokens in place of pixels. Its weights never change, so each image runs once."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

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
_REMEDY = "give its path by --foundation-weights (labeller.weights in a config). --method aldi needs no such file"


class TokenCache(ArrayCache):
    """The foundation model sees each image at `zoom` times the size that the student does."""

    def __init__(
        self, records: Sequence[ImageRecord], resize: Resize, max_gb: float, foundation: Mapping[str, Any]
    ) -> None:
        state, device = read_weights(foundation["weights"], _REMEDY)["state_dict"], default_device()
        precision = choose_precision(foundation["precision"], device)
        self.model = DINOv2(state, foundation["depths"], device, DTYPES[precision])
        self.resize, self.zoom = resize, foundation["zoom"]
        digest = hashlib.sha256(ascii((self.model.taps, precision, device.type)).encode())
        for _, tensor in sorted(state.items()):
            digest.update(tensor.float().numpy().tobytes())
        super().__init__(records, max_gb, kind="tokens", dtype=np.float16, recipe=digest.hexdigest())

    def shape(self, record: ImageRecord) -> tuple[int, ...]:
        sides = self.resize.size(record.width, record.height)[::-1]
        return (*(max(round(side * self.zoom / PATCH), 1) for side in sides), self.model.channels)

    def compute(self, record: ImageRecord) -> np.ndarray:
        height, width = (tokens * PATCH for tokens in self.shape(record)[:2])
        rule = cv2.INTER_AREA if width < record.width else cv2.INTER_CUBIC
        image = cv2.resize(load_record(record), (width, height), interpolation=rule)
        return self.model(torch.from_numpy(image)).half().cpu().numpy()


@DATASETS.register_module()
class TokenDataset(DomainPairDataset):
    """Batches whose `images` are (B, h, w, C) tokens, with sizes and boxes at STRIDE pixels a token."""

    def __init__(self, *, foundation: dict, **dataset: Any) -> None:
        self.foundation = foundation
        super().__init__(**dataset)

    def build_cache(self, records: Sequence[ImageRecord], resize: Resize, max_gb: float) -> ArrayCache:
        return TokenCache(records, resize, max_gb, self.foundation)

    def collate(self, samples: Sequence[Sample]) -> ImageBatch:
        return token_batch(samples)


def token_batch(samples: Sequence[Sample]) -> ImageBatch:
    tokens, sizes, truth = collate(samples, 1)
    return ImageBatch(tokens, sizes * STRIDE, truth and truth._replace(boxes=truth.boxes * STRIDE))
