"""A foundation model's tokens in place of pixels. Its weights never change, so each image runs once."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from mmdet.registry import DATASETS

from mmda.datasets.array_cache import ArrayCache
from mmda.datasets.batch import Sample, collate
from mmda.datasets.domain_pair import DomainPairDataset, labelled_sample
from mmda.datasets.parts import Part, sample_parts
from mmda.datasets.resize import Resize
from mmda.datasets.scale import unknown_tiling
from mmda.labellers.dinov2 import PATCH, DINOv2
from mmda.labellers.token_pyramid import TokenPreprocessor
from mmda.models.precision import DTYPES, choose_precision, default_device
from mmda.models.weights.files import read_weights
from mmda.structures import ImageBatch

STRIDE = TokenPreprocessor.pad_size_divisor
FOUNDATION_REMEDY = (
    "give its path by --foundation-weights (labeller.foundation.weights in a config). "
    "With a source, --method aldi needs no such file"
)


class View(NamedTuple):
    """A part of an image, at `zoom` times the size at which the student sees it."""

    part: Part
    zoom: float
    negative: bool

    @property
    def path(self) -> str:
        return self.part.record.path


def foundation_model(foundation: Mapping[str, Any], precision: str) -> tuple[DINOv2, str]:
    """The model, and a digest of all that decides its tokens."""
    state, device = read_weights(foundation["weights"], FOUNDATION_REMEDY)["state_dict"], default_device()
    model = DINOv2(state, foundation["depths"], device, choose_precision(precision, device))
    digest = hashlib.sha256(ascii((model.taps, DTYPES[model.precision], device.type)).encode())
    for _, tensor in sorted(state.items()):
        digest.update(tensor.float().numpy().tobytes())
    return model, digest.hexdigest()


class Tokenizer:
    """An image's tokens (h, w, C), at one of the foundation's `zooms` times the size that `resize` gives."""

    def __init__(self, resize: Resize, foundation: Mapping[str, Any], precision: str) -> None:
        self.model, self.digest = foundation_model(foundation, precision)
        self.resize, self.zooms = resize, foundation["zooms"]

    def shape(self, width: int, height: int, zoom: float) -> tuple[int, ...]:
        sides = self.resize.size(width, height)[::-1]
        return (*(max(round(side * zoom / PATCH), 1) for side in sides), self.model.channels)

    def __call__(self, image: np.ndarray, zoom: float) -> np.ndarray:
        height, width = (tokens * PATCH for tokens in self.shape(image.shape[1], image.shape[0], zoom)[:2])
        rule = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
        return self.model(torch.from_numpy(cv2.resize(image, (width, height), interpolation=rule))).half().cpu().numpy()


class TokenCache(ArrayCache[View]):
    def __init__(self, views: Sequence[View], tokenizer: Tokenizer, max_gb: float) -> None:
        self.tokenizer = tokenizer
        super().__init__(views, max_gb, kind="tokens", dtype=np.float16)

    def recipe(self, view: View) -> str:
        plain = view.part.labelled is view.part.record and not view.negative
        return self.tokenizer.digest + ("" if plain else f"{tuple(view.part.window)} {view.negative}")

    def shape(self, view: View) -> tuple[int, ...]:
        return self.tokenizer.shape(*view.part.window.size(), view.zoom)

    def compute(self, view: View) -> np.ndarray:
        return self.tokenizer(255 - view.part.load() if view.negative else view.part.load(), view.zoom)


@DATASETS.register_module()
class TokenDataset(DomainPairDataset):
    """The first stream as batches whose `images` are (B, h, w, C) tokens. Sizes and boxes are at STRIDE pixels a token.

    `foundation` may bound the `images` that it takes, and give the share of them that are seen as `negatives`.
    """

    def __init__(self, *, foundation: dict, precision: str, **dataset: Any) -> None:
        self.foundation, self.precision = foundation, precision
        super().__init__(**dataset)

    def build_cache(self, max_gb: float) -> ArrayCache:
        stream = next(iter(self.sets))
        tiling = self.scales[stream].tiling if self.scales else unknown_tiling(self.resize)
        parts = sample_parts(self.sets[stream], tiling, self.foundation.get("images"))
        zooms = self.foundation["zooms"]
        negative = np.random.default_rng(0).random(len(parts)) < self.foundation.get("negatives", 0)
        self.views = [
            [View(part, zoom, bool(own)) for zoom in zooms] for part, own in zip(parts, negative, strict=True)
        ]
        tokenizer = Tokenizer(self.resize, self.foundation, self.precision)
        return TokenCache([view for views in zip(*self.views, strict=True) for view in views], tokenizer, max_gb)

    def load(self, stream: str, image: int, rng: np.random.Generator) -> Sample:
        if len(self.views) != len(self.sets[stream].images):
            image = int(rng.integers(len(self.views)))
        view = self.views[image][rng.choice(len(self.views[image]))]
        return labelled_sample(self.cache.read(view), view.part.labelled)

    def collate(self, samples: Sequence[Sample]) -> ImageBatch:
        return token_batch(samples)


def token_batch(samples: Sequence[Sample]) -> ImageBatch:
    tokens, sizes, truth, _ = collate(samples, 1)
    return ImageBatch(tokens, sizes * STRIDE, truth and truth._replace(boxes=truth.boxes * STRIDE))
