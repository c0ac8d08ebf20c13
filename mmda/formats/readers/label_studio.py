"""Label Studio's JSON: a list of tasks, with annotations or with a model's predictions."""

import cmath
import math
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from msgspec import Struct

from mmda.formats.draft import Draft, Entry
from mmda.formats.images import file_of, is_image
from mmda.formats.json_file import JsonFile
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.shapes import Corners, around, number, score_of, size_of, turned

_UPLOAD_PREFIX = re.compile(r"^/data/upload/\d+/[0-9a-f]{8}-")
_NOTES = ("choices", "textarea", "taxonomy", "rating", "number", "datetime", "relation", "pairwise", "ranker")


class _Result(Struct, gc=False):
    type: str
    id: Any = None
    value: dict[str, Any] = {}
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None


class _Answer(Struct, gc=False):
    result: list[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(Struct, gc=False):
    data: dict[str, Any]
    annotations: list[_Answer] | None = None
    predictions: list[_Answer | int] | None = None  # an export gives only their ids


def read(draft: Draft, parts: list[tuple[str, Collection[str] | None]], problems: Problems) -> Draft:
    opened = lru_cache(maxsize=1)(JsonFile)
    draft.image_line = draft.box_line = lambda file, index: opened(file).line("", index)
    draft.normalised = True
    for path, _ in parts:
        file = opened(path)
        if "" not in file.sections:
            raise FileError(path, "is not Label Studio's JSON, which is a list of tasks")
        tasks = list(file.items("", _Task, problems))
        if annotated := [(index, task) for index, task in tasks if task.annotations]:
            tasks = annotated  # the others' predictions are uncorrected
        for index, task in tasks:
            done = [answer for answer in task.annotations or () if not answer.was_cancelled]
            answers = done if task.annotations else [p for p in task.predictions or () if isinstance(p, _Answer)]
            if len(answers) > 1:
                problems.warn(
                    path, f"task [{index}] has {len(answers)} sets of boxes; one is read", file.line("", index)
                )
            if answers:
                answer = max(reversed(answers), key=lambda answer: (answer.ground_truth, answer.updated_at or ""))
                try:
                    _add_task(draft, path, index, _url(task), answer.result)
                except (ValueError, TypeError) as error:
                    problems.error(path, f"task [{index}]: {error}", file.line("", index))
    return draft


def _url(task: _Task) -> str:
    texts = {key: value for key, value in task.data.items() if isinstance(value, str)}
    urls = [texts["image"]] if "image" in texts else [u for u in texts.values() if is_image(file_of(_name(u)))]
    if len(urls) != 1:
        raise ValueError("its data must name one image, as 'image'")
    return urls[0]


def _name(url: str) -> str:
    if "://" not in url and not url.startswith("/data/"):
        return url
    parts = urlsplit(url)
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0]


def _add_task(draft: Draft, path: str, index: int, url: str, results: list[_Result]) -> None:
    size = next(filter(None, (size_of(r.original_width, r.original_height) for r in results)), None)
    name = _name(url)
    owner = draft.add_image(Entry(name, path, path, size, index, stated=_UPLOAD_PREFIX.sub("", name)))
    # A <Rectangle> has its class in a second result with the same id, and a <RectangleLabels> has its own.
    classes = {str(result.id): result.value.get("labels") for result in results if result.type == "labels"}
    shaped = {str(result.id) for result in results if result.type not in ("labels", *_NOTES)}
    for result in results if draft.with_boxes else ():
        shape = result.type.removesuffix("labels")
        if shape in ("rectangle", "ellipse", "polygon"):
            names = result.value.get(result.type) or classes.get(str(result.id))
            if not isinstance(names, list) or len(names) != 1 or not str(names[0]).strip():
                raise ValueError(f"region {result.id} needs one label")
            draft.add_box(
                owner, str(names[0]), _corners(shape, result.value, size), index, score=score_of(result.score)
            )
        elif shape == "keypoint":
            draft.boxless.append((owner, index))
        elif result.type not in _NOTES and not (result.type == "labels" and str(result.id) in shaped):
            raise ValueError(f"a region has the type '{result.type}'; only rectangles, ellipses and polygons are read")


def _corners(shape: str, value: dict[str, Any], size: tuple[int, int] | None) -> Corners:
    """In fractions of the image, from per cent. A rectangle turns about its top left corner, in pixels."""
    if shape == "polygon":
        return around([number(at, "a point") / 100 for point in value.get("points", ()) for at in point])
    if (degrees := number(value.get("rotation") or 0, "rotation")) and not size:
        raise ValueError("a turned region needs original_width and original_height")
    across, down = size or (1, 1)
    keys = ("x", "y", "radiusX", "radiusY") if shape == "ellipse" else ("x", "y", "width", "height")
    x, y, a, b = (number(value.get(key), key) * side / 100 for key, side in zip(keys, [across, down] * 2, strict=True))
    if shape == "rectangle":
        a, b = a / 2, b / 2
        centre = complex(x, y) + complex(a, b) * cmath.rect(1, math.radians(degrees))
        x, y = centre.real, centre.imag
    x1, y1, x2, y2 = turned((x - a, y - b, x + a, y + b), degrees, ellipse=shape == "ellipse")
    return x1 / across, y1 / down, x2 / across, y2 / down
