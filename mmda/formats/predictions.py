"""Writing predictions.json: a COCO file whose annotations have scores."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import msgspec
import numpy as np

from mmda.formats.files import StrPath, absolute, replacing
from mmda.formats.images.names import file_of, split_page, video_of
from mmda.formats.records import Detections, ImageRecord

_INFO = {"description": "mmda predictions", "format_version": 1}


class _Annotation(msgspec.Struct, gc=False):
    id: int
    image_id: int
    category_id: int
    bbox: list[float]
    area: float
    score: float
    iscrowd: int = 0


def write_predictions(
    path: StrPath,
    images: Sequence[ImageRecord],
    classes: Sequence[str],
    detections: Sequence[Detections],
    sure: float = 0,
) -> None:
    """Boxes that score under `sure` are marked `iscrowd`, so that training on the file ignores them."""
    stream_predictions(path, classes, zip(images, detections, strict=True), sure)


def stream_predictions(
    path: StrPath, classes: Sequence[str], found: Iterable[tuple[ImageRecord, Detections]], sure: float = 0
) -> None:
    """One image at a time. Every id starts at 1, as pycocotools takes an annotation id of 0 for "unmatched"."""
    path, encode, ids = absolute(path), msgspec.json.encode, count(1)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, tempfile.TemporaryFile(dir=path.parent) as annotations:
        file.write(b'{"info":%b,"images":[' % encode(_INFO))
        for image_id, (image, boxes) in enumerate(found, 1):
            file.write(b"," * (image_id > 1) + encode(_image(image_id, image)))
            if own := list(_annotations(ids, image_id, boxes, sure)):
                annotations.write(b"," * (own[0].id > 1) + encode(own)[1:-1])
        categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
        file.write(b'],"categories":%b,"annotations":[' % encode(categories))
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write(b"]}")


def _image(image_id: int, image: ImageRecord) -> dict[str, Any]:
    name = os.fsencode(image.name).decode(errors="replace")  # a file name can be any bytes, and JSON cannot
    entry = {"id": image_id, "file_name": name, "width": image.width, "height": image.height}
    if video_of(name):
        entry |= {"video": file_of(name), "frame": split_page(name)[1] + 1}
    return entry if image.time is None else entry | {"time": round(image.time, 6)}


def _annotations(ids: Iterator[int], image_id: int, found: Detections, sure: float) -> Iterator[_Annotation]:
    boxes = np.array(found.boxes, dtype=np.float64).reshape(-1, 4).round(3)
    boxes[:, 2:] = (boxes[:, 2:] - boxes[:, :2]).round(3)
    areas = (boxes[:, 2] * boxes[:, 3]).round(3)
    # Scores are not rounded: that would make ties, which change the AP.
    rows = zip(found.labels.tolist(), boxes.tolist(), areas.tolist(), found.scores.tolist(), strict=True)
    for label, box, area, score in rows:
        yield _Annotation(next(ids), image_id, int(label) + 1, box, area, score, int(score < sure))
