"""`predict` and `Detector`: a model file at work on images."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmda.committee.files import build_finder
from mmda.errors import InputError
from mmda.formats import Detections, ImageRecord, load_image, read_images, write_predictions
from mmda.formats.files import StrPath
from mmda.formats.problems import listed
from mmda.inference.finder import Finder
from mmda.inference.onnx_finder import OnnxFinder
from mmda.models.allocator import keeping_freed_memory
from mmda.report.detections import draw_detections
from mmda.report.drawing import save_drawing
from mmda.runs.names import DRAWN, PARTIAL_PREDICTIONS, PREDICTIONS
from mmda.runs.ownership import refuse_foreign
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


def predict(
    model: StrPath,
    images: StrPath,
    out: StrPath,
    *,
    min_score: float | None = None,
    draw: bool = False,
    draw_score: float = 0.5,
    overwrite: bool = False,
    precision: str = "auto",
    classes: Sequence[str] | None = None,
    tiles: bool = True,
    **reading: Any,
) -> dict[str, Any]:
    """Write `out`/predictions.json for an image or a folder. `reading` goes to `read_images`."""
    out = Path(out)
    if (out / PREDICTIONS).exists() and not overwrite:
        raise InputError(f"{out / PREDICTIONS} already exists. Choose another --out, or pass --overwrite.")
    refuse_foreign([out / PARTIAL_PREDICTIONS])
    read = read_images(images, **reading)
    records, detector = (
        read.images,
        Detector(model, min_score=min_score, precision=precision, classes=classes, tiles=tiles),
    )
    out.mkdir(parents=True, exist_ok=True)
    found: list[Detections] = []
    try:
        with keeping_freed_memory():
            for record, boxes in zip(records, detector.over_files([record.path for record in records]), strict=True):
                found.append(boxes)
                if draw:
                    _draw(record, boxes, detector.classes, draw_score, out / DRAWN)
    except InputError as error:
        if not found:
            raise
        partial = out / PARTIAL_PREDICTIONS
        write_predictions(partial, records[: len(found)], detector.classes, found)
        raise InputError(f"{error}\nThe boxes of the {len(found)} images so far are in {partial}.") from error
    write_predictions(out / PREDICTIONS, records, detector.classes, found)
    count = sum(len(each.scores) for each in found)
    nothing = f"The model detects nothing: it has no box with a score of {detector.min_score} or more in any image."
    return {
        "predictions": str(out / PREDICTIONS),
        "images": len(records),
        "boxes": count,
        "classes": detector.classes,
        "drawn": str(out / DRAWN) if draw else None,
        "left_out": read.left_out,
        "warnings": [*read.warnings, *([] if count else [nothing])],
    }


def _draw(record: ImageRecord, found: Detections, classes: Sequence[str], min_score: float, folder: Path) -> None:
    parts = [part for part in Path(record.name).parts if part not in ("..", "/")]
    picture = draw_detections(load_image(record.path), found, classes, min_score)
    save_drawing(picture, Path(folder, *parts[:-1], f"{parts[-1]}.jpg"))  # a.png and a.jpg stay apart
