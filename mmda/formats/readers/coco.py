"""COCO JSON."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from mmda.formats.classes import tidy
from mmda.formats.draft import Draft, Entry
from mmda.formats.json_file import JsonFile
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.coco_masks import mask_corners
from mmda.formats.readers.shapes import Corners, number, score_of, turned


class Category(Struct):
    id: int | str
    name: str | int
    supercategory: Any = None


class Image(Struct, gc=False):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None

    @property
    def size(self) -> tuple[int, int] | None:
        width, height = self.width or 0, self.height or 0
        return (width, height) if width > 0 and height > 0 else None


class Annotation(Struct, gc=False):
    """Its own id and its area are not read, so they may repeat or be missing."""

    image_id: int | str
    category_id: int | str | None = None  # a placeholder needs none
    bbox: list[float] | None = None
    segmentation: Raw = Raw()  # decoded only where there is no box
    attributes: Raw = Raw()  # CVAT's
    score: float | None = None
    confidence: float | None = None
    iscrowd: bool | float | None = False
    ignore: bool | float | None = False


def read_categories(file: JsonFile, problems: Problems) -> dict[str, Category]:
    """By id, in the order of the ids, so that the order in the file changes nothing."""
    found: dict[str, Category] = {}
    for index, category in file.items("categories", Category, problems):
        category.name = tidy(str(category.name))
        if not category.name:
            problems.error(file.path, f"category {category.id} has no name", file.line("categories", index))
        if found.setdefault(str(category.id), category).name != category.name:
            problems.error(file.path, f"two categories have id {category.id}", file.line("categories", index))
    return dict(sorted(found.items(), key=lambda pair: _id_order(pair[0])))


def read_image_list(file: JsonFile, problems: Problems) -> dict[str, tuple[int, Image]]:
    """By id, with each one's place in the file. In the order of the ids, in which COCO breaks tied scores."""
    found: dict[str, tuple[int, Image]] = {}
    for index, image in file.items("images", Image, problems):
        if found.setdefault(str(image.id), (index, image))[0] != index:
            problems.error(file.path, f"two images have id {image.id}", file.line("images", index))
    return dict(sorted(found.items(), key=lambda pair: _id_order(pair[0])))


def read(draft: Draft, parts: list[tuple[str, Collection[str] | None]], problems: Problems) -> Draft:
    opened = lru_cache(maxsize=1)(JsonFile)
    draft.image_line = lambda file, index: opened(file).line("images", index)
    draft.box_line = lambda file, index: opened(file).line("annotations", index)
    draft.classes = []
    draft.keep_repeats = True  # pycocotools counts them, and stored runs' fingerprints hold them
    for path, _ in parts:
        file = opened(path)
        if "images" not in file.sections or (draft.with_boxes and "categories" not in file.sections):
            hint = "; a plain results list names no images or classes" if "" in file.sections else ""
            raise FileError(path, f"is not a COCO label file, which is an object with 'images' and 'categories'{hint}")
        alone = len(parts) == 1  # ids mean something within one file only
        owners = {
            key: draft.add_image(Entry(image.file_name, path, path, image.size, index, key if alone else None))
            for key, (index, image) in read_image_list(file, problems).items()
        }
        if draft.with_boxes:
            categories = read_categories(file, problems)
            names = {key: str(category.name) for key, category in categories.items()}
            draft.category_ids = names if alone else {}
            used = _add_annotations(draft, file, owners, names, problems)
            # Roboflow lists the project itself as a category, the parent of the real ones.
            parents = {str(c.supercategory) for c in categories.values() if c.supercategory != c.name}
            leaves = {c.name for c in categories.values() if c.supercategory == c.name}
            draft.classes += [name for name in names.values() if name not in parents - leaves - used]
    return draft


def _add_annotations(
    draft: Draft, file: JsonFile, owners: dict[str, int], names: dict[str, str], problems: Problems
) -> set[str | None]:
    """Returns the classes that have boxes."""
    first, boxless = len(draft.names), len(draft.boxless)
    for index, item in file.items("annotations", Annotation, problems):
        owner, name = owners.get(str(item.image_id)), names.get(str(item.category_id))
        try:
            attributes = _attributes(item.attributes) if item.attributes else {}
            corners = _corners(item, attributes)
            if owner is None or (name is None and corners):
                what = f"image_id {item.image_id}" if owner is None else f"category_id {item.category_id}"
                raise ValueError(f"it has {what}, which the file does not list")
            score = score_of(item.score, item.confidence, attributes.get("score"))
        except ValueError as error:
            problems.error(file.path, f"annotations[{index}]: {error}", file.line("annotations", index))
            continue
        if corners is None:
            draft.boxless.append((owner, index))
        else:
            draft.add_box(owner, name, corners, index, bool(item.iscrowd or item.ignore), score)
    if len(draft.names) == first and len(draft.boxless) > boxless:
        problems.error(file.path, "has annotations, and none with a bbox or a segmentation")
    return set(draft.names[first:])


def _attributes(raw: Raw) -> dict[str, Any]:
    values = msgspec.json.decode(raw)
    return values if isinstance(values, dict) else {}


def _corners(item: Annotation, attributes: dict[str, Any]) -> Corners | None:
    if not item.bbox:
        return mask_corners(item.segmentation)
    if len(item.bbox) != 4:
        raise ValueError(f"its bbox has {len(item.bbox)} numbers, not x, y, width and height")
    x, y, width, height = item.bbox
    corners = x, y, x + width, y + height
    if not (width or height):  # a placeholder
        return mask_corners(item.segmentation) or corners
    if attributes.get("rotation") and not mask_corners(item.segmentation):  # a mask's box is around it already
        return turned(corners, number(attributes["rotation"], "its rotation"))
    return corners


def _id_order(key: str) -> tuple[int, str]:
    return len(key), key  # numeric order for whole numbers
