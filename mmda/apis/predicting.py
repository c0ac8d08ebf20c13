"""`predict`: a model file at work on photos and videos."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmda.apis.detector import SURE, Detector
from mmda.errors import InputError
from mmda.formats import FORMATS, Detections, ImageRecord, read_images
from mmda.formats.discovery.detect import NoLabels, detect
from mmda.formats.files import StrPath
from mmda.formats.images import is_image, is_video, video_of
from mmda.formats.predictions import stream_predictions
from mmda.formats.source import Source
from mmda.formats.spool import Spool
from mmda.formats.writers import WRITERS, check_writable, write_labels
from mmda.inference.media import Search, drawn_path
from mmda.inference.thresholds import Thresholds
from mmda.models.allocator import keeping_freed_memory
from mmda.report.drawn_video import refuse_undrawn
from mmda.runs.names import DRAWN, PARTIAL_PREDICTIONS, PREDICTIONS
from mmda.runs.ownership import refuse_foreign
from mmda.tiling.seams import chosen


def predict(
    model: StrPath,
    images: StrPath,
    out: StrPath,
    *,
    min_score: float | None = None,
    thresholds: Thresholds = None,
    out_format: str | None = None,
    draw: bool = False,
    draw_score: float | None = None,
    overwrite: bool = False,
    precision: str = "auto",
    classes: Sequence[str] | None = None,
    tiles: bool = True,
    **reading: Any,
) -> dict[str, Any]:
    """Write `out`/predictions.json for an image, a video or a folder. `reading` goes to `read_images`.

    `out_format` is one of `mmda.formats.writers.WRITERS`, to write labels in as well. Where `images` holds no
    labels to read in it, `format` means the same.
    """
    out = Path(out)
    if out_format is None and _is_for_writing(reading.get("format"), images):
        out_format = reading.pop("format")
    label_format = None if out_format == "coco" else out_format  # predictions.json is that
    if (out / PREDICTIONS).exists() and not overwrite:
        raise InputError(f"{out / PREDICTIONS} already exists. Choose another --out, or pass --overwrite.")
    refuse_foreign([out / PARTIAL_PREDICTIONS])
    if label_format is not None:
        check_writable(out, label_format, overwrite=overwrite)
    read = read_images(images, **reading, whole_videos=True)
    for record in read.images:
        if draw and is_video(record.path):
            refuse_undrawn(drawn_path(out / DRAWN, record))
    detector = Detector(
        model, min_score=min_score, thresholds=thresholds, precision=precision, classes=classes, tiles=tiles
    )

    def drawn(found: Detections) -> Detections:
        return detector.sure(found) if draw_score is None else chosen(found, found.scores >= draw_score)

    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=out) as file:
        found, labels = Spool(file), None
        with keeping_freed_memory(), _keeping_partial(found, detector.classes, out / PARTIAL_PREDICTIONS):
            Search(detector, found.add, out / DRAWN if draw else None, drawn).through(read.images)
        stream_predictions(out / PREDICTIONS, detector.classes, found)
        if label_format is not None:
            labels = _write_labels(out, label_format, detector, found, SURE if min_score is None else None)
        frames = Counter(filter(None, (video_of(record.path) for record, _ in found)))
    lowest_kept = "at its class's threshold" if detector.thresholds else f"of {detector.min_score}"
    nothing = f"The model detects nothing: it has no box with a score {lowest_kept} or more in any image."
    return {
        "predictions": str(out / PREDICTIONS),
        "images": found.images,
        "videos": dict(frames),
        "boxes": found.boxes,
        "classes": detector.classes,
        "thresholds": detector.thresholds,
        "labels": labels,
        "drawn": str(out / DRAWN) if draw else None,
        "left_out": read.left_out,
        "warnings": [*read.warnings, *([] if found.boxes else [nothing])],
    }


def _is_for_writing(format: str | None, images: StrPath) -> bool:
    if format not in WRITERS:
        return False
    source = Source.of(images, format=format)
    if source.path.is_file():
        return is_image(source.path.name) or is_video(source.path.name)
    try:
        return format not in FORMATS or not detect(source)
    except NoLabels:
        return True


@contextmanager
def _keeping_partial(found: Spool, classes: Sequence[str], partial: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt) as error:
        if found.images:
            stream_predictions(partial, classes, found)
        if not found.images or isinstance(error, KeyboardInterrupt):
            raise
        raise InputError(f"{error}\nThe boxes of the {found.images} images so far are in {partial}.") from error


def _write_labels(out: Path, format: str, detector: Detector, found: Spool, lowest: float | None) -> dict[str, Any]:
    """Labelling tools ignore scores, and would show every faint guess as an object."""

    def sure() -> Iterator[tuple[ImageRecord, Detections]]:
        return ((record, own if lowest is None else detector.sure(own, lowest)) for record, own in found)

    try:
        path = write_labels(out, format, detector.classes, sure())
    except InputError as error:
        raise InputError(f"{error}\nThe boxes are in {out / PREDICTIONS}.") from error
    return {
        "format": format,
        "path": str(path),
        "boxes": sum(len(own.scores) for _, own in sure()),
        "min_score": lowest,
    }
