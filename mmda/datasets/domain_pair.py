"""The semi-supervised dataset: a labelled source and an unlabelled target."""

from collections.abc import Mapping, Sequence

import numpy as np
from mmdet.registry import DATASETS, TRANSFORMS
from torch.utils.data import Dataset

from mmda.datasets.array_cache import ArrayCache
from mmda.datasets.batch import IGNORED, ImageBatch, Sample, collate
from mmda.datasets.image_cache import ImageCache
from mmda.datasets.resize import Resize
from mmda.datasets.sampler import Draw
from mmda.errors import InputError
from mmda.formats.records import ImageRecord, LabelSet


@DATASETS.register_module()
class DomainPairDataset(Dataset):
    """Turns one item of `DomainBatchSampler` into a padded batch for each domain.

    A set without classes is unlabelled, and its batches have no `truth`.
    """

    def __init__(
        self,
        *,
        sets: Mapping[str, LabelSet],
        resize: Resize,
        size_bucket: int,
        pipeline: Sequence[dict] = (),
        cache_gb: float = 20,
    ) -> None:
        self.sets = sets
        self.size_bucket = size_bucket
        self.pipeline = [TRANSFORMS.build(transform) for transform in pipeline]
        self.cache = self.build_cache([r for images in sets.values() for r in images.images], resize, cache_gb)

    def build_cache(self, records: Sequence[ImageRecord], resize: Resize, max_gb: float) -> ArrayCache:
        return ImageCache(records, resize, max_gb)

    def read(self, record: ImageRecord, rng: np.random.Generator) -> np.ndarray:
        return self.cache.read(record)

    def collate(self, samples: Sequence[Sample]) -> ImageBatch:
        return collate(samples, self.size_bucket)

    def __getitem__(self, draws: Mapping[str, Sequence[Draw]]) -> dict[str, ImageBatch] | InputError:
        try:
            return {
                domain: self.collate([self.sample(domain, draw) for draw in chosen]) for domain, chosen in draws.items()
            }
        except InputError as error:
            return error  # raised inside a worker, it would come back wrapped in a traceback

    def sample(self, domain: str, draw: Draw) -> Sample:
        record = self.sets[domain].images[draw.image]
        rng = np.random.default_rng(draw.seed)
        sample = Sample(self.read(record, rng))
        if self.sets[domain].classes:
            height, width = sample.image.shape[:2]
            sample.boxes = record.boxes * np.tile([width / record.width, height / record.height], 2)
            sample.labels = np.where(record.crowd, IGNORED, record.labels)
        for transform in self.pipeline:
            sample = transform(sample, rng)
        return sample
