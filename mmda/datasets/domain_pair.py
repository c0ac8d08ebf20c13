"""The training data set: named streams of images, with real labels, a model's boxes or neither."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.registry import DATASETS, TRANSFORMS
from torch.utils.data import Dataset

from mmda.datasets.array_cache import ArrayCache
from mmda.datasets.batch import Sample, collate
from mmda.datasets.image_cache import ImageCache
from mmda.datasets.resize import Resize
from mmda.datasets.sampler import Draw
from mmda.datasets.stock_transforms import StockTransform, check_transform
from mmda.errors import InputError
from mmda.formats.records import ImageRecord, LabelSet
from mmda.structures import IGNORED, ImageBatch


def build_pipeline(pipeline: Sequence[dict]) -> list[Any]:
    for transform in pipeline:
        check_transform(transform)
    built = [TRANSFORMS.build(transform) for transform in pipeline]
    return [StockTransform(each) if isinstance(each, BaseTransform) else each for each in built]


@DATASETS.register_module()
class DomainPairDataset(Dataset):
    """Turns one item of `DomainBatchSampler` into a padded batch for each stream.

    A set without classes is unlabelled. The boxes of the streams in `pseudo` are a model's, and never `truth`.
    """

    def __init__(
        self,
        *,
        sets: Mapping[str, LabelSet],
        resize: Resize,
        size_bucket: int,
        pseudo: Collection[str] = (),
        pipeline: Sequence[dict] = (),
        cache_gb: float = 20,
    ) -> None:
        self.sets, self.pseudo = sets, pseudo
        self.size_bucket = size_bucket
        self.pipeline = build_pipeline(pipeline)
        self.cache = self.build_cache([r for images in sets.values() for r in images.images], resize, cache_gb)

    def build_cache(self, records: Sequence[ImageRecord], resize: Resize, max_gb: float) -> ArrayCache:
        return ImageCache(records, resize, max_gb)

    def read(self, record: ImageRecord, rng: np.random.Generator) -> np.ndarray:
        return self.cache.read(record)

    def collate(self, samples: Sequence[Sample]) -> ImageBatch:
        return collate(samples, self.size_bucket)

    def __getitem__(self, draws: Mapping[str, Sequence[Draw]]) -> dict[str, ImageBatch] | InputError:
        try:
            return {stream: self._batch(stream, chosen) for stream, chosen in draws.items()}
        except InputError as error:
            return error  # raised inside a worker, it would come back wrapped in a traceback

    def _batch(self, stream: str, draws: Sequence[Draw]) -> ImageBatch:
        batch = self.collate([self.sample(stream, draw) for draw in draws])
        return batch._replace(truth=None, pseudo=batch.truth) if stream in self.pseudo else batch

    def sample(self, stream: str, draw: Draw) -> Sample:
        rng = np.random.default_rng(draw.seed)
        sample = self._load(stream, draw.image, rng)
        others = _Lazy(len(self.sets[stream].images), lambda image: self._load(stream, image, rng))
        for transform in self.pipeline:
            sample = transform(sample, rng, others) if isinstance(transform, StockTransform) else transform(sample, rng)
        return sample

    def _load(self, stream: str, image: int, rng: np.random.Generator) -> Sample:
        record = self.sets[stream].images[image]
        sample = Sample(self.read(record, rng))
        if self.sets[stream].classes:
            height, width = sample.image.shape[:2]
            sample.boxes = record.boxes * np.tile([width / record.width, height / record.height], 2)
            sample.labels = np.where(record.crowd, IGNORED, record.labels)
        return sample


class _Lazy(Sequence[Sample]):
    def __init__(self, length: int, load: Callable[[int], Sample]) -> None:
        self.length, self.load = length, load

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, image: Any) -> Any:
        return self.load(image)
