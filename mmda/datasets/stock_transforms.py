"""MMDetection's transforms in `pipeline`. They draw from global generators, which are seeded for each call."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmdet.structures.bbox import HorizontalBoxes, get_box_tensor

from mmda.datasets.batch import Sample
from mmda.errors import InputError
from mmda.settings.changes import nested_dicts
from mmda.structures import IGNORED, PADDING

TRIES = 10  # a crop may refuse its draw
_REFUSED = {
    ("Load", "Pack", "ToTensor", "ImageToTensor", "Normalize"): "mmda loads, normalises and packs the images itself",
    ("Cached",): "its memory of earlier images would break exact resume. Use the one without Cached",
    ("MultiBranch", "TestTimeAug", "MultiScaleFlipAug", "CopyPaste"): "it needs more than an image and its boxes",
}


def check_transform(settings: Mapping[str, Any]) -> None:
    """Also those inside it, as in a `RandomChoice`."""
    for part in nested_dicts(settings):
        name = str(part.get("type")).rpartition(".")[2]
        for prefixes, reason in _REFUSED.items():
            if name.startswith(prefixes):
                raise InputError(f"{name} cannot be in the pipeline: {reason}.")
        if name in ("Mosaic", "MixUp") and part is not settings:
            raise InputError(f"{name} cannot be inside {settings['type']}, where it gets no other images.")


class StockTransform:
    """Runs an `mmcv.BaseTransform` on a `Sample`. `others` are the stream's samples, for those that mix images."""

    mixes_images = True

    def __init__(self, transform: Callable[[dict], dict | None]) -> None:
        self.transform = transform

    def __call__(self, sample: Sample, rng: np.random.Generator, others: Sequence[Sample]) -> Sample:
        with _seeded(int(rng.integers(2**32))):
            for _ in range(TRIES):
                results = _as_results(sample)
                if hasattr(self.transform, "get_indexes"):
                    indexes = np.atleast_1d(self.transform.get_indexes(_Results(others))) % len(others)
                    results["mix_results"] = [_as_results(others[index]) for index in indexes.tolist()]
                if (changed := self.transform(results)) is not None:
                    return _as_sample(changed, labelled=sample.boxes is not None)
        return sample


class _Results:
    """The stream as the data set that a mixing transform picks from."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return _as_results(self.samples[index % len(self.samples)])


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    states = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def _as_results(sample: Sample) -> dict[str, Any]:
    boxes, labels = sample.boxes, sample.labels
    if boxes is None or labels is None or not len(boxes):  # a crop refuses to leave no box, so it gets one to keep
        boxes, labels = np.array([[0, 0, *sample.image.shape[1::-1]]]), np.array([PADDING])
    return {
        "img": np.ascontiguousarray(sample.image[..., ::-1]),  # MMDetection's are BGR
        "img_shape": sample.image.shape[:2],
        "ori_shape": sample.image.shape[:2],
        "gt_bboxes": HorizontalBoxes(boxes, dtype=torch.float32),
        "gt_bboxes_labels": labels.astype(np.int64),
        "gt_ignore_flags": labels == IGNORED,
    }


def _as_sample(results: dict[str, Any], labelled: bool) -> Sample:
    image = results["img"][..., ::-1]
    image = np.ascontiguousarray(image if image.dtype == np.uint8 else image.clip(0, 255).round().astype(np.uint8))
    if not labelled:
        return Sample(image)
    boxes = np.asarray(get_box_tensor(results["gt_bboxes"]))
    kept = (boxes[:, 2:] > boxes[:, :2]).all(1) & (results["gt_bboxes_labels"] != PADDING)
    return Sample(image, boxes[kept], np.where(results["gt_ignore_flags"], IGNORED, results["gt_bboxes_labels"])[kept])
