"""Reading one labelled or unlabelled set."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mmda.formats.assemble import assemble
from mmda.formats.classes import rename_classes, select_classes
from mmda.formats.detect import check_options, detect, is_cityscapes
from mmda.formats.draft import Draft, Entry, Splits
from mmda.formats.files import IMAGE_SUFFIXES, UNREAD_SUFFIXES, StrPath, is_image
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers import cityscapes
from mmda.formats.records import LabelSet
from mmda.formats.source import Fog, Source, Where
from mmda.formats.splits import by_split_folder, pick_split


def read_labels(
    path: StrPath,
    images: StrPath | None = None,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    where: Where | None = None,
    format: str | None = None,
    split: str | None = None,
    default_split: str | None = None,
    fog: Fog = None,
    need_images: bool = True,
    partial: bool = False,
) -> LabelSet:
    """Read a label file or folder, or raise an InputError that names the first error's file and line.

    Args:
        images: The image folder. By default it is looked for near the labels.
        classes: The exact class list of the result, after aliases. Other boxes are dropped and counted.
        aliases: {name in the labels: name to use}.
        where: BDD100K attributes that a frame must have.
        format: One of `FORMATS`. By default it is detected.
        split: The split to read. Without it: the only one, else `default_split`, else an error.
        fog: A Foggy Cityscapes level: 0.005, 0.01, 0.02 or "all".
        need_images: If False, an image whose size the labels state may be absent. Its path is then "".
        partial: If True, an image with no label file is left out, and not taken to hold no objects.
    """
    source = Source.of(path, images, where, fog, format)
    format, splits = detect(source)
    if format == "cityscapes" and split is not None and split not in splits and len(splits) < 3:
        raise cityscapes.missing(source, "gtFine", split)
    split = pick_split(source.path, splits, split, default_split)
    problems = Problems()
    draft = splits[split](problems)
    draft.backgrounds &= not partial
    labels = finish(draft, source, format, split, problems, need_images=need_images)
    labels = rename_classes(labels, aliases or {})
    return labels if classes is None else select_classes(labels, classes, declared=draft.classes is not None)


def read_images(
    folder: StrPath,
    *,
    format: str | None = None,
    split: str | None = None,
    default_split: str = "train",
    fog: Fog = None,
    where: Where | None = None,
    images: StrPath | None = None,
) -> LabelSet:
    """An unlabelled set: every image below a folder, one image, or the images that a label file lists.

    `default_split` applies to Cityscapes and to labels. A plain folder is read whole unless `split` is given.
    """
    source = Source.of(folder, images, where, fog, format)
    problems = Problems()
    if format == "cityscapes" or (format is None and _is_cityscapes_images(source)):
        format, split = "cityscapes", split or default_split
        check_options(source, format)
        draft = cityscapes.list_images(source, split)
    elif format not in (None, "images") or where or (source.path.is_file() and not is_image(source.path.name)):
        format, splits = detect(source)
        split = pick_split(source.path, splits, split, default_split)
        labelled = splits[split](problems)
        draft = Draft(labelled.entries, backgrounds=labelled.backgrounds, image_line=labelled.image_line)
    else:
        format, draft = "images", _list_folder(source, split)
        if unread := source.files(*UNREAD_SUFFIXES):
            print(f"Warning: skipping {len(unread)} files of a kind that is not read, as {unread[0]}.", file=sys.stderr)
    return finish(draft, source, format, split or "", problems)


def image_splits(source: Source) -> Splits:
    """An unlabelled folder in the form that a label reader offers."""
    if _is_cityscapes_images(source):
        return cityscapes.image_splits(source)
    return {"": lambda _: _list_folder(source, None)}


def _list_folder(source: Source, split: str | None) -> Draft:
    if not source.path.exists():
        raise FileError(source.path, "does not exist")
    check_options(source, "images")
    names = source.files(*IMAGE_SUFFIXES)
    if not names:
        raise FileError(source.path, f"holds no images ({' '.join(IMAGE_SUFFIXES)})")
    if split is not None:
        groups = by_split_folder(names)
        names = groups[pick_split(source.path, groups, split, None)]
    folders = (source.root,)
    return Draft([Entry(name, str(source.path), folders) for name in names])


def finish(
    draft: Draft, source: Source, format: str, split: str, problems: Problems, *, need_images: bool = True
) -> LabelSet:
    if not draft.entries:
        raise FileError(source.path, "lists no images" + (f" in split '{split}'" if split else ""))
    labels = assemble(draft, format, source.images, problems, need_images=need_images)
    return replace(labels, path=str(source.path), split=split, original_classes=labels.classes)


def _is_cityscapes_images(source: Source) -> bool:
    # With no fog level, one split's folder is plain images: that is how a user takes every level in it.
    one_split = source.path.parent.name.startswith("leftImg8bit")
    return is_cityscapes(source) and not (one_split and source.fog is None)
