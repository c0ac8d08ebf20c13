"""Reading one labelled or unlabelled set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mmda.formats.assemble import assemble
from mmda.formats.classes import rename_classes, select_classes, warn_of_alike
from mmda.formats.discovery.account import account
from mmda.formats.discovery.detect import Found, detect
from mmda.formats.discovery.splits import Choice, pick_split
from mmda.formats.discovery.unlabelled import find_images
from mmda.formats.files import StrPath
from mmda.formats.images import is_image, is_video
from mmda.formats.problems import FileError, Problems
from mmda.formats.readers import cityscapes
from mmda.formats.records import LabelSet
from mmda.formats.source import Fog, Source, Where


def read_labels(
    path: StrPath,
    images: StrPath | None = None,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    where: Where | None = None,
    format: str | None = None,
    split: Choice = None,
    default_split: str | None = None,
    fog: Fog = None,
    need_images: bool = True,
    partial: bool = False,
) -> LabelSet:
    """Read a label file or folder, or raise an InputError that names the first error's file and line.

    Args:
        images: The image folder. By default it is looked for near the labels.
        classes: The exact class list of the result, after aliases. Other boxes are dropped and counted.
        aliases: {name in the labels: name to use}. One that matches nothing is for `check_aliases` to refuse.
        where: BDD100K attributes that a frame must have.
        format: One of `FORMATS`. By default it is detected.
        split: The split to read. Without it: the only one, else `default_split`, else an error.
            Of a list, the first that the set has is read, and None in it stands for "without it".
        fog: A Foggy Cityscapes level: 0.005, 0.01, 0.02 or "all".
        need_images: If False, an image whose size the labels state may be absent. Its path is then "".
        partial: If True, an image with no label file is left out, and not taken to hold no objects.
    """
    source = Source.of(path, images, where, fog, format)
    source.partial = partial
    found = detect(source, split)
    if found.format == "cityscapes" and isinstance(split, str) and split not in found.splits and len(found.splits) < 3:
        raise cityscapes.missing(source, "gtFine", split)
    name, problems = pick_split(source.path, found.splits, split, default_split), Problems()
    labels = read_split(found, name, problems, classes=classes, aliases=aliases, need_images=need_images)
    warn_of_alike([labels], problems)
    return _accounted(found, labels, problems)


def read_images(
    folder: StrPath,
    *,
    format: str | None = None,
    split: Choice = None,
    default_split: str = "train",
    fog: Fog = None,
    where: Where | None = None,
    images: StrPath | None = None,
    whole_videos: bool = False,
) -> LabelSet:
    """An unlabelled set: every image below a folder, one image, or the images that a label file lists.

    `default_split` applies to Cityscapes and to labels. A plain folder is read whole unless `split` is given.
    A video gives a sample of its frames. With `whole_videos` it is not decoded, and is one record of 0x0 pixels.
    """
    source = Source.of(folder, images, where, fog, format)
    source.with_boxes, source.whole_videos = False, whole_videos
    label_file = source.path.is_file() and not (is_image(source.path.name) or is_video(source.path.name))
    if format != "cityscapes" and (format not in (None, "images") or where or label_file):
        found = detect(source, split)
    else:
        found = find_images(source, by_splits=split is not None)
    if found.format == "cityscapes" and isinstance(wanted := split or default_split, str):
        found.splits, split = cityscapes.image_splits(source, wanted), None
    problems = Problems()
    labels = read_split(found, pick_split(source.path, found.splits, split, default_split), problems)
    return _accounted(found, replace(labels, classes=[], original_classes=[], category_ids={}), problems)


def read_split(
    found: Found,
    name: str,
    problems: Problems,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    need_images: bool = True,
) -> LabelSet:
    source, split = found.source, found.splits[name]
    source.used.update(split.files)
    draft = split.read(problems)
    if not draft.entries and not problems.found:
        raise FileError(source.path, "lists no images" + (f" in split '{name}'" if name else ""))
    labels = assemble(draft, found, problems, need_images=need_images)
    labels = replace(labels, path=str(source.path), split=name, original_classes=labels.classes)
    if draft.with_boxes and not draft.names:
        problems.warn(str(source.path), f"{f'split {name} ' if name else ''}has no boxes")
    labels = rename_classes(labels, aliases or {})
    return labels if classes is None else select_classes(labels, classes, declared=draft.classes is not None)


def _accounted(found: Found, labels: LabelSet, problems: Problems) -> LabelSet:
    left_out = account(found, {labels.split: labels}, problems)
    return replace(labels, left_out=left_out, warnings=problems.lines())
