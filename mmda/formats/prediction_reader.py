"""Reading predictions, and lining them up with a labelled set's images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct

from mmda.formats.classes import renamed
from mmda.formats.discovery.names import NameIndex
from mmda.formats.files import StrPath
from mmda.formats.json_file import JsonFile
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.readers.coco import read_categories, read_image_list
from mmda.formats.records import Detections, LabelSet

_SKIP = -1


class _Found(Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    score: float


@dataclass
class Predictions:
    """A predictions file, or a plain COCO results list, whose ids are those of the label file."""

    file: JsonFile
    key: str
    classes: dict[str, str]  # by id
    images: dict[str, int]  # id -> index into the labelled images, or _SKIP
    original_classes: Sequence[str] = ()  # before aliases

    @classmethod
    def read(cls, path: StrPath, labels: LabelSet, aliases: Mapping[str, str]) -> "Predictions":
        file = JsonFile(path)
        if "" in file.sections:
            if labels.format != "coco" and next(file.items("", _Found, Problems()), None):
                reason = f"is a plain results list, whose ids mean nothing to {labels.format} labels"
                raise FileError(path, f"{reason}; give a COCO file with images and categories")
            ids = {str(image.id): index for index, image in enumerate(labels.images)}
            return cls(file, "", labels.category_ids, ids)
        if not {"images", "categories", "annotations"} <= file.sections.keys():
            raise FileError(path, "is neither a results list nor has 'images', 'categories' and 'annotations'")
        names = {key: str(category.name) for key, category in read_categories(file, Problems()).items()}
        classes = {key: renamed(name, aliases) for key, name in names.items()}
        return cls(file, "annotations", classes, _match_images(file, labels), list(names.values()))

    @property
    def unlabelled_images(self) -> int:
        return sum(index == _SKIP for index in self.images.values())

    def detections(self, labels: LabelSet) -> list[Detections]:
        """One for each labelled image. Those of other images and classes are left out."""
        found = [item for _, item in self.file.items(self.key, _Found, Problems())]
        index = {name: i for i, name in enumerate(labels.classes)}
        by_id = {key: index.get(name, _SKIP) for key, name in self.classes.items()}
        images = self._look_up([item.image_id for item in found], self.images, "image_id")
        classes = self._look_up([item.category_id for item in found], by_id, "category_id")
        scores = np.array([item.score for item in found], dtype=np.float64)
        boxes = np.fromiter((v for item in found for v in item.bbox), np.float64, 4 * len(found)).reshape(-1, 4)
        bad = ~np.isfinite(boxes).all(axis=1) | ~np.isfinite(scores) | (boxes[:, 2:] < 0).any(axis=1)
        if bad.any():
            raise self._error(int(bad.argmax()), "has a negative width or height, or a number that is not finite")
        boxes[:, 2:] += boxes[:, :2]
        order = np.flatnonzero((images != _SKIP) & (classes != _SKIP))
        order = order[np.argsort(images[order], kind="stable")]
        cuts = np.searchsorted(images[order], np.arange(1, len(labels.images)))
        return [Detections(boxes[own], scores[own], classes[own]) for own in np.split(order, cuts)]

    def _look_up(self, ids: list[Any], table: dict[str, int], what: str) -> np.ndarray:
        known = {key: table.get(str(key)) for key in dict.fromkeys(ids)}
        for key, value in known.items():
            if value is None:
                owner = "the file" if self.key else "the label file"
                raise self._error(ids.index(key), f"has {what} {key}; {owner} has: {listed(table, 10)}")
        return np.array([known[key] for key in ids], dtype=np.int64)

    def _error(self, index: int, reason: str) -> FileError:
        return FileError(self.file.path, f"{self.key}[{index}] {reason}", self.file.line(self.key, index))


def _match_images(file: JsonFile, labels: LabelSet) -> dict[str, int]:
    """Every labelled image must be there once, by name, and have the same size."""
    listing = read_image_list(file, Problems())
    by_name: dict[str, str] = {}
    for key, (index, image) in listing.items():
        if by_name.setdefault(image.file_name, key) != key:
            raise FileError(file.path, f"lists '{image.file_name}' twice", file.line("images", index))
    names = NameIndex(by_name)
    matched = dict.fromkeys(listing, _SKIP)
    for number, record in enumerate(labels.images):
        found = names.find(record.name)
        if len(found) != 1 and record.path:
            found = names.find(record.path) or found  # its folders tell val/1.jpg from train/1.jpg
        if not found:
            reason = f"has no image '{record.name}', which is labelled; its images are {listed(by_name, 3)}"
            raise FileError(file.path, reason)
        key = by_name[found[0]]
        if len(found) > 1 or matched[key] != _SKIP:
            raise FileError(file.path, f"its {listed(found)} and the labelled '{record.name}' do not pair up")
        index, image = listing[key]
        if image.size not in (None, (record.width, record.height)):
            sizes = f"is {image.width}x{image.height} here and {record.width}x{record.height} in the labels"
            hint = "" if record.path else "; if the photo has an EXIF rotation, give its folder with --images"
            raise FileError(file.path, f"'{image.file_name}' {sizes}{hint}", file.line("images", index))
        matched[key] = number
    return matched
