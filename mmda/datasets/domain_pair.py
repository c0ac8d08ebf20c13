"""The training data set: named streams of images, with real labels, a model's boxes or neither."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.registry import DATASETS, TRANSFORMS
from torch.utils.data import Dataset

from mmda.datasets.array_cache import ArrayCache
from mmda.datasets.batch import Sample, collate
from mmda.datasets.crops import cropped, pick_corner
from mmda.datasets.image_cache import ImageCache, Sized
from mmda.datasets.resize import Resize
from mmda.datasets.sampler import Draw
from mmda.datasets.scale import Scale
from mmda.datasets.stock_transforms import StockTransform, check_transform
from mmda.errors import InputError
from mmda.formats.records import ImageRecord, LabelSet
from mmda.structures import IGNORED, ImageBatch


def build_pipeline(pipeline: Sequence[dict]) -> list[Any]:
    for transform in pipeline:
        check_transform(transform)
    built = [TRANSFORMS.build(transform) for transform in pipeline]
    return [StockTransform(each) if isinstance(each, BaseTransform) else each for each in built]


def labelled_sample(image: np.ndarray, record: ImageRecord) -> Sample:
    """`image` is the record's, at any size."""
    boxes = record.boxes * np.tile([image.shape[1] / record.width, image.shape[0] / record.height], 2)
    return Sample(image, boxes, np.where(record.crowd, IGNORED, record.labels))


@DATASETS.register_module()
class DomainPairDataset(Dataset):
    """Turns one item of `DomainBatchSampler` into a padded batch for each stream.

    A set without classes is unlabelled. The boxes of the streams in `pseudo` are a model's, and never `truth`.
    A stream in `scales` takes its size from there, and not from `resize`.
    """

    def __init__(
        self,
        *,
        sets: Mapping[str, LabelSet],
        resize: Resize,
        size_bucket: int,
        pseudo: Collection[str] = (),
        scales: Mapping[str, Scale] | None = None,
        pipeline: Sequence[dict] = (),
        cache_gb: float = 20,
    ) -> None:
        self.sets, self.pseudo, self.resize, self.scales = sets, pseudo, resize, scales or {}
        self.size_bucket = size_bucket
        self.pipeline = build_pipeline(pipeline)
        self.cache = self.build_cache(cache_gb)

    def build_cache(self, max_gb: float) -> ArrayCache:
        sizes = {stream: len(images.images) for stream, images in self.sets.items()}
        return ImageCache([self._sized(stream, image) for stream in sizes for image in range(sizes[stream])], max_gb)

    def _sized(self, stream: str, image: int) -> Sized:
        return Sized(self.sets[stream].images[image], self.scales[stream].whole if self.scales else self.resize)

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
        sample = self.load(stream, draw.image, rng)
        others = _Lazy(len(self.sets[stream].images), lambda image: self.load(stream, image, rng))
        for transform in self.pipeline:
            mixes = getattr(transform, "mixes_images", False)
            sample = transform(sample, rng, others) if mixes else transform(sample, rng)
        return sample

    def load(self, stream: str, image: int, rng: np.random.Generator) -> Sample:
        sized = self._sized(stream, image)
        pixels = self.cache.read(sized)
        sample = labelled_sample(pixels, sized.record) if self.sets[stream].classes else Sample(pixels)
        if not self.scales:
            return sample
        size, window = sample.image.shape[1::-1], self.scales[stream].window
        frame = np.minimum(size, [window.long_side, window.short_side][:: 1 if size[0] >= size[1] else -1])
        return sample if tuple(frame) == size else cropped(sample, pick_corner(sample, frame, rng).astype(int), frame)


class _Lazy(Sequence[Sample]):
    def __init__(self, length: int, load: Callable[[int], Sample]) -> None:
        self.length, self.load = length, load

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, image: Any) -> Any:
        return self.load(image)
