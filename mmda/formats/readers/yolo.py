"""YOLO text labels: a class id, then a box or a polygon in fractions of the image."""

import os
from collections import defaultdict
from functools import partial
from pathlib import Path

from mmda.formats import limits
from mmda.formats.draft import Draft, Entry, Splits
from mmda.formats.files import any_case, is_image, read_lines, walk
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers.label_files import label_splits, read_each
from mmda.formats.readers.text_labels import is_label_file, read_rows, text_label_files
from mmda.formats.readers.yolo_config import Config, config_near, own_config
from mmda.formats.source import Source


def find_splits(source: Source) -> Splits:
    config = own_config(source)
    if config is not None and config.splits:
        # Configs often name a test split that was never exported.
        names = [n for n, paths in config.splits.items() if n != "test" or _find(config, paths[0])]
        return {name: partial(_read_split, config, name) for name in names}
    if config is not None and source.path.is_file():
        source = Source(source.root, format="yolo")
    whole_folders = source.path.is_dir() and not any("imagesets/" in f.lower() for f in source.files(".txt"))

    def read(entries: list[Entry], problems: Problems) -> Draft:
        folders = sorted({os.path.dirname(entry.file) for entry in entries if entry.labelled})
        names = config or config_near(map(Path, folders or [str(source.root)]), source.root)
        return _read(names, entries, problems, backgrounds=whole_folders)

    return label_splits(source, text_label_files(source, "yolo"), read)


def _read_split(config: Config, split: str, problems: Problems) -> Draft:
    entries = []
    for written in config.splits[split]:
        path = _find(config, written)
        if path is None:
            raise FileError(config.file, f"the {split} path '{written}' does not exist")
        if not path.is_file():
            entries += _pair(path, None)
            continue
        listed = defaultdict(list)
        for _, line in read_lines(path, limits.LIST_BYTES):
            folder, _, name = line.replace("\\", "/").rpartition("/")
            listed[folder].append(name)
        for folder, names in listed.items():
            if (found := _find(config, folder or ".", path.parent)) is None:
                raise FileError(path, f"lists images in '{folder}', which does not exist")
            entries += _pair(found, list(dict.fromkeys(names)))
    return _read(config, entries, problems)


def _find(config: Config, written: str, base: Path | None = None) -> Path | None:
    return next((p for p in config.resolve(written, base) if p.exists() or _label_folder(p).is_dir()), None)


def _label_folder(images: Path) -> Path:
    """The last `images` in the path becomes `labels`. Without that folder, labels lie beside the images."""
    parts = images.parts
    for i in reversed(range(len(parts))):
        if parts[i].lower() in ("images", "jpegimages"):
            labels = any_case(Path(*parts[:i], "labels", *parts[i + 1 :]))
            return labels if labels.is_dir() else images
    return images


def _pair(folder: Path, names: list[str] | None) -> list[Entry]:
    """The listed images of a folder with their label files; or all its images and all its label files."""
    label_folder, folders = _label_folder(folder), (folder,)
    prefix = os.path.join(label_folder, "")
    files = [file for file in walk(label_folder) if file.lower().endswith(".txt")]
    labels = {file[:-4].casefold(): file for file in files if is_label_file(prefix + file)}
    whole = names is None
    if names is None:
        names = list(filter(is_image, walk(folder))) if folder.is_dir() else []
    stems = [name.rpartition(".")[0].casefold() for name in names]
    entries = [
        Entry(name, prefix + labels.get(stem, ""), folders, labelled=stem in labels)
        for name, stem in zip(names, stems, strict=True)
    ]
    orphans = sorted(labels.keys() - set(stems)) if whole else []
    return entries + [Entry(labels[stem][:-4], prefix + labels[stem], folders) for stem in orphans]


def _read(config: Config | None, entries: list[Entry], problems: Problems, backgrounds: bool = False) -> Draft:
    draft = Draft(classes=list(config.names.values()) if config else None, normalised=True)
    draft.backgrounds = backgrounds
    if config is None and entries:
        reason = "no data.yaml or classes.txt names the classes, so each is named by its id"
        problems.warn(os.path.dirname(entries[0].file), reason)
    return read_each(draft, entries, partial(_read_file, config), problems)


def _read_file(config: Config | None, draft: Draft, owner: int, problems: Problems) -> None:
    file = draft.entries[owner].file
    for line, fields in read_rows(file):
        try:
            number, *values = map(float, fields)
            name = config.names.get(int(number)) if config else f"{number:g}"
            if name is None or number < 0 or not number.is_integer():
                where = f"one of the {len(config.names)} in {config.file}" if config else "a whole number"
                raise ValueError(f"class id {fields[0]} is not {where}")
            corners = _corners(values[:4] if config and config.keypoints else values)
        except (ValueError, OverflowError) as error:
            problems.error(file, f"not a YOLO line (class id, x, y, width, height): {error}", line)
        else:
            draft.add_box(owner, name, corners, line)


def _corners(values: list[float]) -> tuple[float, float, float, float]:
    if len(values) in (4, 5):  # the fifth is a confidence or a track id
        x, y, width, height = values = values[:4]
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    elif len(values) >= 6 and len(values) % 2 == 0:  # a polygon or an oriented box
        corners = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    else:
        raise ValueError(f"it has {len(values) + 1} fields")
    if max(values) > 2:
        raise ValueError(f"{max(values):g} looks like pixels, not a fraction of the image")
    return corners
