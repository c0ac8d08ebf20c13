"""What a folder's name says: a role (images, labels), a split, or a place of the set's own (day, cam 2)."""

import re
from functools import lru_cache

Words = tuple[str, ...]

SPLIT_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
IMAGE_WORD = re.compile(r"(jpeg)?images?|imgs?|photos?|pictures?|pics|frames|jpe?g|png|data")
LABEL_WORD = re.compile(r"annot\w*|label\w*|anns?|gt|voc|yolo\w*|darknet|xmls?|txts?|jsons?")
_IMAGE_FOLDERS = ("image_2", "100k", "leftimg8bit")  # KITTI's, BDD100K's and Cityscapes' own


@lru_cache(maxsize=4096)
def words(name: str) -> Words:
    """`trainImages2017` and `training_images_2017` have the same."""
    found = re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return tuple(SPLIT_SPELLINGS.get(word, word) for word in found) or (name,)


def without(role: re.Pattern[str], name: str) -> Words:
    if role is IMAGE_WORD and name.lower() in _IMAGE_FOLDERS:
        return ()
    return tuple(word for word in words(name) if not role.fullmatch(word))


def has_role(role: re.Pattern[str], name: str) -> bool:
    return without(role, name) != words(name)


@lru_cache(maxsize=4096)
def place(name: str) -> Words:
    """What is left without the roles: `day` of `day_labels`, and nothing of `images`."""
    return tuple(word for word in without(IMAGE_WORD, name) if not LABEL_WORD.fullmatch(word))


def runs(stem: str) -> list[Words]:
    """The folders that a file's name can stand for: `town_val` for `town`, `town_val` and `val`."""
    own = place(stem)[-12:]
    return [own[start:end] for start in range(len(own)) for end in range(start + 1, len(own) + 1)]
