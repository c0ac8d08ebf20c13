"""`predict`: a model file at work on a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmda.apis.detector import Detector
from mmda.errors import InputError
from mmda.formats import Detections, ImageRecord, load_image, read_images, write_predictions
from mmda.formats.files import StrPath
from mmda.models.allocator import keeping_freed_memory
from mmda.report.detections import draw_detections
from mmda.report.drawing import save_drawing
from mmda.runs.names import DRAWN, PARTIAL_PREDICTIONS, PREDICTIONS
from mmda.runs.ownership import refuse_foreign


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
