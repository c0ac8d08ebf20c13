"""`Detector`: a model file at work on one image at a time."""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from mmda.committee.files import build_finder
from mmda.errors import InputError
from mmda.formats import Detections, load_image
from mmda.formats.files import StrPath
from mmda.formats.problems import listed
from mmda.inference.finder import Finder
from mmda.inference.onnx_finder import OnnxFinder
from mmda.runs.stored_detector import read_stored


class Detector:
    """A loaded model.pth, ONNX file of `export`'s, MMDetection checkpoint or transformers model.

    Call it on a file name, or on an (H, W, 3) uint8 RGB array.

    Args:
        min_score: In place of the model's own threshold, which is low so that its boxes can be scored.
        classes: The only ones to find, in this order. An open-vocabulary model needs them.
        tiles: False shrinks every image into one look, however large it is.
    """

    def __init__(
        self,
        model: StrPath,
        *,
        min_score: float | None = None,
        precision: str = "auto",
        classes: Sequence[str] | None = None,
        tiles: bool = True,
    ) -> None:
        name = os.fspath(model)
        if name.lower().endswith(".onnx"):
            graph = OnnxFinder(name, min_score, precision)
            graph.labels = np.array(_labels(name, graph.classes, classes))
            self._predictor: Finder = graph
            own = graph.classes
        else:
            stored = read_stored(name, asked_for=classes)
            own = stored.classes or []
            self._predictor = build_finder(stored, min_score, precision, _labels(name, own, classes))
        self.classes, self.min_score = list(classes or own), self._predictor.min_score
        if not tiles:
            self._predictor.tiling = None

    def __call__(self, image: StrPath | np.ndarray) -> Detections:
        if not isinstance(image, np.ndarray):
            image = load_image(image)
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"An image must be (H, W, 3) uint8, not {image.shape} {image.dtype}.")
        return self._predictor(image)

    def over_files(self, paths: Sequence[StrPath]) -> Iterator[Detections]:
        """The same boxes as one call a file, with the next files decoded meanwhile."""
        return self._predictor.over_files([os.fspath(path) for path in paths])


def _labels(model: str, own: Sequence[str], wanted: Sequence[str] | None) -> list[int]:
    if unknown := [name for name in wanted or () if name not in own]:
        raise InputError(f"{model} has no class {unknown[0]!r}. It has {listed(own, 20)}.")
    wanted = wanted or own
    return [wanted.index(name) if name in wanted else -1 for name in own]
