"""A table with one box a row."""

import csv
from collections.abc import Iterable

from mmda.formats.readers.csv_text import guarded
from mmda.formats.writers.job import Item, Job, Layout

LAYOUT = Layout("annotations.csv", "images")
_COLUMNS = ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax", "score"]


def write(job: Job, items: Iterable[Item]) -> None:
    columns = _COLUMNS[:-1] if job.with_images else _COLUMNS
    with job.create(LAYOUT.labels) as stream:
        table = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(columns)
        for item in items:
            rows = [[guarded(box.name), *box.corners, box.score] for box in item.boxes] or [[""] * len(columns)]
            table.writerows([guarded(item.name), item.width, item.height, *row][: len(columns)] for row in rows)
