"""Label Studio's tasks with `predictions`, and the labelling config that they fit."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from mmda.errors import InputError
from mmda.formats.writers.job import Box, Item, Job, Layout
from mmda.formats.writers.xml_text import element, to_text

_CONFIG = "label_config.xml"
LAYOUT = Layout("tasks.json", "images", (_CONFIG,))


def write(job: Job, items: Iterable[Item]) -> None:
    for name in filter(re.compile(r"\$\w").search, job.classes):
        raise InputError(f"Label Studio takes the $ in the class '{name}' for a variable. Choose another --format.")
    labels = [element("Label", value=name) for name in job.classes]
    image = element("Image", name="image", value="$image", zoom="true")
    job.save(
        _CONFIG, to_text(element("View", image, element("RectangleLabels", *labels, name="label", toName="image")))
    )
    with job.create(LAYOUT.labels) as stream:
        stream.write("[")
        for number, item in enumerate(items):
            results = [_result(item, index, box) for index, box in enumerate(item.boxes)]
            task = {"data": {"image": _url(job, item)}, "predictions": [{"model_version": "mmda", "result": results}]}
            stream.write((",\n" if number else "\n") + json.dumps(task))
        stream.write("\n]\n")


def _url(job: Job, item: Item) -> str:
    """From the folder above the images', as a local storage must lie below Label Studio's document root."""
    root = item.path.removesuffix(item.name) if item.path.endswith(item.name) else ""
    folder = LAYOUT.images if job.with_images else os.path.basename(os.path.dirname(root))
    return "/data/local-files/?d=" + quote(os.fsencode(f"{folder}/{item.name}".lstrip("/")))


def _result(item: Item, index: int, box: Box) -> dict[str, Any]:
    x1, y1, x2, y2 = (100 * at / size for at, size in zip(box.corners, [item.width, item.height] * 2, strict=True))
    return {
        "id": f"box{index}",
        "type": "rectanglelabels",
        "from_name": "label",
        "to_name": "image",
        "original_width": item.width,
        "original_height": item.height,
        "image_rotation": 0,
        "value": {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rotation": 0, "rectanglelabels": [box.name]},
    } | ({} if box.score is None else {"score": box.score})
