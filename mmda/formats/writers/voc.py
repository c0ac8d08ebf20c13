"""Pascal VOC XML, as labelImg opens it and CVAT imports it."""

import os
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from mmda.formats.writers.job import Box, Item, Job, Layout
from mmda.formats.writers.per_image import write_each
from mmda.formats.writers.xml_text import element, fields, to_text

_LIST, _LABEL_MAP = "ImageSets/Main/default.txt", "labelmap.txt"
LAYOUT = Layout("Annotations", "JPEGImages", (_LIST, _LABEL_MAP))


def write(job: Job, items: Iterable[Item]) -> None:
    # The map is optional, and has no way to escape its separator or its comment sign.
    if not any(":" in name or name.startswith("#") for name in job.classes):
        job.save(_LABEL_MAP, "".join(f"{name}:::\n" for name in job.classes))
    write_each(job, _listed(job, items) if job.with_images else items, LAYOUT.labels, ".xml", _annotation)


def _listed(job: Job, items: Iterable[Item]) -> Iterator[Item]:
    with job.create(_LIST) as stream:
        for item in items:
            stream.write(f"{os.path.splitext(item.name)[0]}\n")
            yield item


def _annotation(item: Item) -> str:
    size = element("size", *fields(width=item.width, height=item.height, depth=3))
    return to_text(element("annotation", *fields(filename=item.name), size, *map(_object, item.boxes)))


def _object(box: Box) -> Element:
    x1, y1, x2, y2 = box.corners
    about = fields(name=box.name, pose="Unspecified", truncated=0, difficult=0, confidence=box.score)
    return element("object", *about, element("bndbox", *fields(xmin=x1, ymin=y1, xmax=x2, ymax=y2)))
