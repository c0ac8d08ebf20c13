"""Ultralytics YOLO. It has no scores, as its loader takes an image with a sixth column for corrupt."""

from collections.abc import Iterable

import yaml

from mmda.formats.writers.job import Item, Job, Layout
from mmda.formats.writers.per_image import write_each

LAYOUT = Layout("data.yaml", "images/train", ("labels",))


def write(job: Job, items: Iterable[Item]) -> None:
    # Without `path`, the folder can move. Ultralytics requires the key `val`, and these images are no validation set.
    splits = {"train": LAYOUT.images, "val": None} if job.with_images else {}
    config = {**splits, "names": dict(enumerate(job.classes))}
    job.save(LAYOUT.labels, yaml.safe_dump(config, allow_unicode=True, sort_keys=False))
    write_each(job, items, "labels/train" if job.with_images else "labels", ".txt", _lines)


def _lines(item: Item) -> str:
    lines = []
    for box in item.boxes:
        x1, y1, x2, y2 = (value / size for value, size in zip(box.corners, [item.width, item.height] * 2, strict=True))
        lines.append(f"{box.label} {(x1 + x2) / 2:.8f} {(y1 + y2) / 2:.8f} {x2 - x1:.8f} {y2 - y1:.8f}\n")
    return "".join(lines)
