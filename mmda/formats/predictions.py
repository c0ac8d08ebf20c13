"""Writing predictions.json: a COCO file whose annotations have scores."""

import os
from collections.abc import Sequence

import msgspec
import numpy as np

from mmda.formats.files import StrPath, absolute, write_atomically
from mmda.formats.records import Detections, ImageRecord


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
    """Every id starts at 1, as pycocotools takes an annotation id of 0 for "unmatched".

    Boxes that score under `sure` are marked `iscrowd`, so that training on the file ignores them.
    """
    annotations: list[_Annotation] = []
    for image_id, (_, found) in enumerate(zip(images, detections, strict=True), 1):
        boxes = np.array(found.boxes, dtype=np.float64).reshape(-1, 4).round(3)
        boxes[:, 2:] = (boxes[:, 2:] - boxes[:, :2]).round(3)
        areas = (boxes[:, 2] * boxes[:, 3]).round(3)
        # Scores are not rounded: that would make ties, which change the AP.
        rows = zip(found.labels.tolist(), boxes.tolist(), areas.tolist(), found.scores.tolist(), strict=True)
        for label, box, area, score in rows:
            annotations.append(
                _Annotation(len(annotations) + 1, image_id, int(label) + 1, box, area, score, int(score < sure))
            )
    document = {
        "info": {"description": "mmda predictions", "format_version": 1},
        "images": [
            {"id": number, "file_name": _utf8(image.name), "width": image.width, "height": image.height}
            for number, image in enumerate(images, 1)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes, 1)],
        "annotations": annotations,
    }
    write_atomically(absolute(path), msgspec.json.encode(document))


def _utf8(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")  # a file name can be any bytes, and JSON cannot
