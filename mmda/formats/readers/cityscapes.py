"""Cityscapes and Foggy Cityscapes, in the layout of the official archives."""

from functools import partial
from pathlib import Path

from mmda.errors import InputError
from mmda.formats.draft import Draft, Entry, Split, Splits
from mmda.formats.files import scan, walk
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.cityscapes_boxes import CLASSES, SUFFIX, instance_boxes
from mmda.formats.source import Fog, Source

_LEVELS = ("0.005", "0.01", "0.02")
_ARCHIVES = {
    "gtFine": "gtFine_trainvaltest.zip",
    "leftImg8bit": "leftImg8bit_trainvaltest.zip",
    "leftImg8bit_foggy": "leftImg8bit_trainvaltest_foggy.zip",
    "leftImg8bit_foggyDBF": "leftImg8bit_trainval_foggyDBF.zip",
}


def is_tree(path: Path) -> bool:
    """Whether this is the root, one of the archives' folders, or a split in one."""
    return path.name in _ARCHIVES or path.parent.name in _ARCHIVES or any(_present(path))


def find_splits(source: Source) -> Splits:
    root, _, split = _parse(source.path)
    if not (root / "gtFine").is_dir():
        return {}
    if (root / "label_colors.txt").exists():
        raise FileError(root, "is CVAT's Cityscapes export, which has its own label ids; export it as COCO")
    splits = [split] if split else [entry.name for entry in scan(root / "gtFine") if entry.is_dir()]
    return {name: Split(partial(_read, source, name)) for name in splits}


def missing(source: Source, folder: str, split: str = "") -> FileError:
    """The error for an absent folder, with what to download."""
    root = _parse(source.path)[0]
    needed = dict.fromkeys([folder, "leftImg8bit" if source.fog is None else "leftImg8bit_foggy"])
    archives = " and ".join(_ARCHIVES[name] for name in needed)
    hint = ""
    if source.fog is None and any("foggy" in name for name in _present(root)):
        hint = " For the foggy images that are there, choose a level with --fog."
    return FileError(
        root / folder / split,
        f"Cityscapes data is missing. Download {archives} from https://www.cityscapes-dataset.com/downloads/ "
        f"(it needs an account) and unpack into {root}, so that {root / folder / (split or 'train')} exists."
        f"{hint}",
    )


def image_splits(source: Source, only: str = "") -> Splits:
    """The images of each split, or of one. gtFine is not needed."""
    names = [name for name in ("train", "val", "test") if _image_folder(source, name, required=False).is_dir()]
    if named := _parse(source.path)[2] or only:
        names = [named]
    return {name: Split(partial(_list_images, source, name)) for name in names or ["train"]}


def _list_images(source: Source, split: str, problems: Problems) -> Draft:
    endings = _endings(source.fog)
    folder = _image_folder(source, split)
    names = [name for name in walk(folder) if name.endswith(endings)]
    if not names:
        raise FileError(folder, f"has no images named *{endings[0]}; is the fog level (--fog) right?")
    return Draft(False, [Entry(name, str(folder), folder=str(folder)) for name in names])


def _read(source: Source, split: str, problems: Problems) -> Draft:
    folder = _parse(source.path)[0] / "gtFine" / split
    endings = _endings(source.fog)
    names = [name for name in walk(folder) if name.endswith(SUFFIX)] if folder.is_dir() else []
    if not names:
        raise missing(source, "gtFine", split)
    images = _image_folder(source, split, required=False)
    draft = Draft(classes=list(CLASSES.values()), box_line=lambda file, spot: None)
    draft.no_images = missing(source, images.parent.name, split)
    known = str(images) if images.is_dir() else ""
    for name, mask in instance_boxes(folder, names, problems).items():
        for ending in endings:
            image = name.removesuffix(SUFFIX) + ending
            owner = draft.add_image(Entry(image, str(folder / name), size=mask.size, folder=known))
            for value, *corners in mask.boxes:
                group = value < 1000  # a bare label id marks a group whose members are not told apart
                draft.add_box(owner, CLASSES[value if group else value // 1000], corners, 0, group)
    return draft


def _present(root: Path) -> list[str]:
    return [name for name in _ARCHIVES if (root / name).is_dir()]


def _parse(path: Path) -> tuple[Path, str, str]:
    """The root, and the archive folder and split if the path goes that deep."""
    if path.name in _ARCHIVES:
        return path.parent, path.name, ""
    if path.parent.name in _ARCHIVES:
        return path.parent.parent, path.parent.name, path.name
    return path, "", ""


def _endings(fog: Fog) -> tuple[str, ...]:
    if fog is None:
        return ("_leftImg8bit.png",)
    if str(fog) not in (*_LEVELS, "all"):
        raise InputError(f"The fog level is one of {', '.join(_LEVELS)} or all; got {fog!r}.")
    return tuple(f"_leftImg8bit_foggy_beta_{level}.png" for level in _LEVELS if str(fog) in (level, "all"))


def _image_folder(source: Source, split: str, *, required: bool = True) -> Path:
    root, named, _ = _parse(source.path)
    choices = ["leftImg8bit"] if source.fog is None else ["leftImg8bit_foggy", "leftImg8bit_foggyDBF"]
    if "foggy" in named and source.fog is None:
        raise FileError(source.path, f"holds foggy images; choose a level with --fog ({', '.join(_LEVELS)}, all)")
    if named.startswith("leftImg8bit"):
        choices = [named]
    for name in choices:
        if (root / name / split).is_dir():
            return root / name / split
    if required:
        raise missing(source, choices[0], split)
    return root / choices[0] / split
