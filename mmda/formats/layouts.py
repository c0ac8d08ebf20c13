"""Where labelling tools put images, relative to their labels."""

import re
from functools import lru_cache
from pathlib import Path

from mmda.formats.draft import Entry, Folders
from mmda.formats.splits import split_in

_IMAGE_FOLDERS = (
    "images",
    "Images",
    "JPEGImages",
    "image_2",
    "data",
    "img",
    "imgs",
    "images/100k",
    "leftImg8bit",
)
_LABEL_FOLDER = re.compile(r"annot|label|voc|yolo|darknet|xml|^anns?$", re.IGNORECASE)


def near_set_file(file: Path) -> Folders:
    """Likely image folders for a file that labels a whole set. Folders that it names come first."""
    words = file.stem.strip("_").split("_")
    endings = ["_".join(words[start:]) for start in range(len(words))]  # instances_val2017 -> val2017
    hints = ["/".join(words), *endings, split_in(file.stem), file.parent.name]
    bases = file.parents[:3]
    named = [b / sub / hint for b in bases for sub in ("", *_IMAGE_FOLDERS) for hint in hints if hint]
    plain = [base / sub for base in bases[:2] for sub in ("", *_IMAGE_FOLDERS)]
    own = [folder for folder in named if bases[0] in folder.parents]
    return tuple(dict.fromkeys([*own, *plain[: len(_IMAGE_FOLDERS) + 1], *named, *plain]))


def is_inner_folder(name: str) -> bool:
    """Whether a name is that of a part of a data set, such as `labels` or `train`."""
    return bool(_LABEL_FOLDER.search(name) or split_in(name))


@lru_cache(maxsize=64)
def _near_label_folder(path: str) -> tuple[Folders, str]:
    """Likely image folders for one label file an image, and the subfolder that both trees share."""
    folder = Path(path)
    parts = folder.parts
    tops = [i for i in reversed(range(len(parts))[1:][-4:]) if _LABEL_FOLDER.search(parts[i])]
    mirrors = [Path(*parts[:i], sub, *parts[i + 1 :]) for i in tops for sub in _IMAGE_FOLDERS]
    beside = [base / sub for base in (folder, folder.parent) for sub in ("", *_IMAGE_FOLDERS)]
    shared = parts[tops[0] + 1 :] if tops else parts[-1:]
    return tuple(dict.fromkeys([folder, *mirrors, *beside])), "".join(f"{part}/" for part in shared)


def entry_for(label_file: str) -> Entry:
    """The image that has a label file's own name."""
    folder, _, name = label_file.replace("\\", "/").rpartition("/")
    folders, shared = _near_label_folder(folder)
    stem = name.rpartition(".")[0]
    return Entry(shared + stem, label_file, folders, other_names=(stem,))
