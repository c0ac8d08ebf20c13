"""CVAT for images 1.1."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from mmda.formats.writers.job import Box, Item, Job, Layout
from mmda.formats.writers.xml_text import DECLARATION, element, fields, to_text

LAYOUT = Layout("annotations.xml", "images")


def write(job: Job, items: Iterable[Item]) -> None:
    labels = element("labels", *(_label(name, scored=not job.with_images) for name in job.classes))
    meta = element("meta", element("task", *fields(mode="annotation"), labels))
    with job.create(LAYOUT.labels) as stream:
        stream.write(f"{DECLARATION}<annotations>\n  <version>1.1</version>\n{to_text(meta, 1)}")
        for number, item in enumerate(items):
            boxes = map(_box, item.boxes)
            image = element("image", *boxes, id=number, name=item.name, width=item.width, height=item.height)
            stream.write(to_text(image, 1))
        stream.write("</annotations>\n")


def _label(name: str, *, scored: bool) -> Element:
    # A number's values are its least, its most and its step.
    score = fields(name="score", mutable=False, input_type="number", default_value=1, values="0\n1\n0.000001")
    attributes = element("attributes", *([element("attribute", *score)] if scored else []))
    return element("label", *fields(name=name, type="rectangle"), attributes)


def _box(box: Box) -> Element:
    x1, y1, x2, y2 = box.corners
    made = element("box", label=box.name, source="auto", occluded=0, xtl=x1, ytl=y1, xbr=x2, ybr=y2, z_order=0)
    if box.score is not None:
        made.append(element("attribute", name="score"))
        made[0].text = str(box.score)
    return made
