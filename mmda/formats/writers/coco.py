"""COCO JSON, in the folders that CVAT imports."""

import json
import shutil
from collections.abc import Iterable
from itertools import count
from tempfile import TemporaryFile
from typing import Any

from mmda.formats.writers.job import Box, Item, Job, Layout

LAYOUT = Layout("annotations/instances_default.json", "images/default")


def write(job: Job, items: Iterable[Item]) -> None:
    """Every id starts at 1, as pycocotools takes an annotation id of 0 for "unmatched"."""
    categories = [{"id": number, "name": name, "supercategory": ""} for number, name in enumerate(job.classes, 1)]
    ids = count(1)
    with job.create(LAYOUT.labels) as stream, TemporaryFile("w+", encoding="utf-8", dir=job.stage) as annotations:
        stream.write(f'{{"info": {{}}, "licenses": [],\n"categories": {json.dumps(categories)},\n"images": [')
        for image_id, item in enumerate(items, 1):
            stream.write(_line({"id": image_id, "file_name": item.name, "width": item.width, "height": item.height}))
            annotations.writelines(_line(_annotation(next(ids), image_id, box)) for box in item.boxes)
        stream.write('\n],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, stream)
        stream.write("\n]}\n")


def _annotation(number: int, image_id: int, box: Box) -> dict[str, Any]:
    x1, y1, x2, y2 = box.corners
    return {
        "id": number,
        "image_id": image_id,
        "category_id": box.label + 1,
        "bbox": [x1, y1, round(x2 - x1, 3), round(y2 - y1, 3)],
        "area": round((x2 - x1) * (y2 - y1), 3),
        "segmentation": [],
        "iscrowd": 0,
    } | ({} if box.score is None else {"score": box.score})


def _line(entry: dict[str, Any]) -> str:
    return ("\n" if entry["id"] == 1 else ",\n") + json.dumps(entry)
