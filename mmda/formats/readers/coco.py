"""COCO JSON."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from mmda.formats.classes import tidy
from mmda.formats.draft import Draft, Entry, Splits
from mmda.formats.json_file import JsonFile
from mmda.formats.layouts import near_set_file
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.set_files import json_splits
from mmda.formats.source import Source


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
    category_id: int | str
    bbox: tuple[float, float, float, float]
    iscrowd: bool | float | None = False
    ignore: bool | float | None = False


def find_splits(source: Source) -> Splits:
    return json_splits(source, "coco", read)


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


def read(path: Path, problems: Problems) -> Draft:
    file = JsonFile(path)
    if not {"images", "categories"} <= file.sections.keys():
        raise FileError(path, "is not a COCO label file, which is an object with 'images' and 'categories'")
    draft = Draft(
        image_line=lambda _, index: file.line("images", index),
        box_line=lambda _, index: file.line("annotations", index),
    )
    categories = read_categories(file, problems)
    names = draft.category_ids = {key: str(category.name) for key, category in categories.items()}
    folders = near_set_file(path)
    owners = {
        key: draft.add_image(Entry(image.file_name, file.path, folders, image.size, index, key))
        for key, (index, image) in read_image_list(file, problems).items()
    }
    for index, item in file.items("annotations", Annotation, problems):
        owner, name = owners.get(str(item.image_id)), names.get(str(item.category_id))
        if owner is None or name is None:
            what = f"image_id {item.image_id}" if owner is None else f"category_id {item.category_id}"
            reason = f"annotations[{index}] has {what}, which the file does not list"
            problems.error(file.path, reason, file.line("annotations", index))
            continue
        x, y, width, height = item.bbox
        draft.add_box(owner, name, (x, y, x + width, y + height), index, bool(item.iscrowd or item.ignore))

    # Roboflow lists the project itself as a category, the parent of the real ones.
    parents = {str(c.supercategory) for c in categories.values() if c.supercategory != c.name}
    leaves = {c.name for c in categories.values() if c.supercategory == c.name}
    unused_parents = parents - leaves - set(draft.names)
    draft.classes = [name for name in names.values() if name not in unused_parents]
    return draft


def _id_order(key: str) -> tuple[int, str]:
    return len(key), key  # numeric order for whole numbers
