"""LabelMe JSON. With images, each file lies beside its own, where LabelMe looks for it."""

import json
import os
from collections.abc import Iterable
from functools import partial
from typing import Any

from mmda.errors import InputError
from mmda.formats.writers.job import Box, Item, Job, Layout
from mmda.formats.writers.per_image import inside, write_each

LAYOUT = Layout("labelme", "labelme")
_RESERVED = ("__ignore__", "_background_")


def write(job: Job, items: Iterable[Item]) -> None:
    for name in set(_RESERVED).intersection(job.classes):
        raise InputError(f"In LabelMe, '{name}' marks no object, so it cannot be a class. Choose another --format.")
    write_each(job, items, LAYOUT.labels, ".json", partial(_document, job))


def _document(job: Job, item: Item) -> str:
    image = item.name
    if not job.with_images:  # LabelMe opens the path from the label file's real folder
        image = os.path.relpath(item.path or image, (job.folder.resolve() / LAYOUT.labels / inside(image)).parent)
    document: dict[str, Any] = {
        "version": "5.0.1",  # of the format
        "flags": {},
        "shapes": list(map(_shape, item.boxes)),
        "imagePath": image,
        "imageData": None,
        "imageHeight": item.height,
        "imageWidth": item.width,
    }
    return json.dumps(document) + "\n"


def _shape(box: Box) -> dict[str, Any]:
    points = [box.corners[:2], box.corners[2:]]
    shape: dict[str, Any] = {"label": box.name, "points": points, "group_id": None, "shape_type": "rectangle"}
    return shape | {"flags": {}} | ({} if box.score is None else {"score": box.score})
