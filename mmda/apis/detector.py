"""`Detector`: a model file at work on one image at a time."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mmda.committee.files import build_finder
from mmda.errors import InputError
from mmda.formats import Detections, load_image
from mmda.formats.files import StrPath
from mmda.formats.problems import listed
from mmda.inference.finder import Finder
from mmda.inference.onnx_finder import OnnxFinder
from mmda.inference.thresholds import Thresholds, by_label, class_thresholds, lowest_scores
from mmda.runs.stored_detector import read_stored
from mmda.tiling.seams import chosen

SURE = 0.5  # the lowest score that is drawn or written as a label, where the user sets none


class Detector:
    """A loaded model.pth, ONNX file of `export`'s, MMDetection checkpoint or transformers model.

    Call it on a file name, or on an (H, W, 3) uint8 RGB array.

    Args:
        min_score: In place of the model's own threshold, which is low so that its boxes can be scored. It replaces
            an ONNX file's own thresholds by class too.
        thresholds: The lowest score of each class; the others keep `min_score`. Or a path, for those of best F1:
            a run's folder or results.json, or the JSON that `mmda score --json` printed.
        classes: The only ones to find, in this order. An open-vocabulary model needs them.
        tiles: False shrinks every image into one look, however large it is.
    """

    def __init__(
        self,
        model: StrPath,
        *,
        min_score: float | None = None,
        thresholds: Thresholds = None,
        precision: str = "auto",
        classes: Sequence[str] | None = None,
        tiles: bool = True,
    ) -> None:
        name = os.fspath(model)
        load = _load_graph if name.lower().endswith(".onnx") else _load_weights
        self.finder, self.classes, self.min_score, self.thresholds = load(
            name, min_score, thresholds, precision, classes
        )
        if not tiles:
            self.finder.tiling = None

    def __call__(self, image: StrPath | np.ndarray) -> Detections:
        if not isinstance(image, np.ndarray):
            image = load_image(image)
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"An image must be (H, W, 3) uint8, not {image.shape} {image.dtype}.")
        return self._filtered(self.finder(image))

    def over_files(self, paths: Sequence[StrPath]) -> Iterator[Detections]:
        """The same boxes as one call a file, with the next files decoded meanwhile."""
        return map(self._filtered, self.finder.over_files([os.fspath(path) for path in paths]))

    def sure(self, found: Detections, lowest: float = SURE) -> Detections:
        """The boxes that reach their class's threshold, or `lowest` where it has none."""
        return chosen(found, found.scores >= by_label(self.thresholds, self.classes, lowest)[found.labels])

    def _filtered(self, found: Detections) -> Detections:
        return self.sure(found, self.min_score) if self.thresholds else found


class _Loaded(NamedTuple):
    finder: Finder
    classes: list[str]
    min_score: float
    thresholds: dict[str, float]


def _load_graph(
    name: str, min_score: float | None, given: Thresholds, precision: str, wanted: Sequence[str] | None
) -> _Loaded:
    graph = OnnxFinder(name, min_score, precision)
    graph.labels = np.array(_labels(name, graph.classes, wanted))
    classes, others = list(wanted or graph.classes), graph.min_score
    own = {key: score for key, score in graph.thresholds.items() if key in classes and min_score is None}
    if thresholds := own | class_thresholds(given, name, graph.classes, graph.is_committee, wanted):
        graph.check_reaches(min(thresholds.values()))
        graph.min_score = graph.lowest
    return _Loaded(graph, classes, others, thresholds)


def _load_weights(
    name: str, min_score: float | None, given: Thresholds, precision: str, wanted: Sequence[str] | None
) -> _Loaded:
    stored = read_stored(name, asked_for=wanted)
    own = stored.classes or []
    labels = _labels(name, own, wanted)
    thresholds = class_thresholds(given, name, own, bool(stored.committee), wanted)
    others, lowest = lowest_scores(stored, min_score, thresholds) if thresholds else (None, min_score)
    finder = build_finder(stored, lowest, precision, labels)
    return _Loaded(finder, list(wanted or own), finder.min_score if others is None else others, thresholds)


def _labels(model: str, own: Sequence[str], wanted: Sequence[str] | None) -> list[int]:
    if unknown := [name for name in wanted or () if name not in own]:
        raise InputError(f"{model} has no class {unknown[0]!r}. It has {listed(own, 20)}.")
    wanted = wanted or own
    return [wanted.index(name) if name in wanted else -1 for name in own]
