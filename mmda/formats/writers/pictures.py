"""The images that go with pre-labels: one flat folder, in which every tool shows what the model saw."""

import os
import re
import shutil
import unicodedata
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from PIL import ExifTags, Image

from mmda.formats.images import is_image, load_image
from mmda.formats.images.deep import image_needs_opencv
from mmda.formats.images.opening import DECODER_ERRORS, identify, open_file
from mmda.formats.records import ImageRecord
from mmda.formats.writers.disk_dict import DiskDict

_COPIED = {".jpg": ("JPEG", "MPO"), ".jpeg": ("JPEG", "MPO"), ".png": ("PNG",)}  # a phone's JPEG can be an MPO
# What Windows, URLs or lists of names cannot hold, and the starts of names that are skipped as hidden.
_UNSAFE = re.compile(r'[\s/\\:*?"<>|#%]|^(\.|@|__)')
_STEM_BYTES = 200


def add_picture(record: ImageRecord, folder: Path, taken: DiskDict) -> str:
    """Returns its name. No two have one stem in any letter case, as label files are named by the stem."""
    wanted = _safe_stem(record.name)
    stems = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    stem = next(stem for stem in stems if taken.get(stem.casefold()) is None)
    taken[stem.casefold()] = ""
    folder.mkdir(parents=True, exist_ok=True)
    suffix = os.path.splitext(record.path)[1].lower()
    if suffix in _COPIED and _looks_the_same_everywhere(record.path, _COPIED[suffix]):
        shutil.copyfile(record.path, folder / (name := stem + suffix))
    else:
        Image.fromarray(load_image(record.path)).save(folder / (name := f"{stem}.png"))
    return name


def _safe_stem(name: str) -> str:
    stem = unicodedata.normalize("NFC", name.rpartition(".")[0] if is_image(name) else name)
    stem = "".join(letter if letter.isprintable() else "_" for letter in stem)
    stem = stem.encode()[-_STEM_BYTES:].decode(errors="ignore")  # a long path's end says the most
    return _UNSAFE.sub("_", stem) or "_"


def _looks_the_same_everywhere(path: str, formats: tuple[str, ...]) -> bool:
    """Tools differ on rotation, transparency, animation, CMYK and more than 8 bits."""
    with open_file(path) as (file, page), suppress(*DECODER_ERRORS):  # if it is damaged, loading it says how
        if not page and (image := identify(file)).format in formats and image.mode in ("RGB", "L", "P"):
            unusual = image_needs_opencv(image, file) or {"transparency", "loop"} & image.info.keys()
            return not unusual and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    return False
