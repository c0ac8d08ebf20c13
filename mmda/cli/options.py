"""Options that several commands share."""

import argparse
import os
from typing import Any

from mmda.errors import InputError

FORMATS = ("coco", "voc", "yolo", "kitti", "bdd100k", "cityscapes", "labelme", "cvat", "csv", "visdrone")
FOG_LEVELS = ("0.005", "0.01", "0.02", "all")


def add_class_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--classes", nargs="+", action="extend", metavar="NAME", help="keep only these classes, in this order"
    )
    parser.add_argument(
        "--alias",
        type=_pair,
        action="append",
        metavar="OLD=NEW",
        help="rename a class; repeat it to rename or merge several",
    )


def class_options(args: argparse.Namespace) -> dict[str, Any]:
    """The `classes` and `aliases` arguments of the Python calls. Classes may be separated by commas."""
    aliases: dict[str, str] = {}
    for old, new in args.alias or ():
        if aliases.setdefault(old, new) != new:
            raise InputError(f"--alias renames '{old}' twice: to '{aliases[old]}' and to '{new}'.")
    names = [name.strip() for text in args.classes or () for name in text.split(",") if name.strip()]
    return {"classes": None if args.classes is None else names, "aliases": aliases}


def add_set_options(parser: argparse.ArgumentParser, prefix: str = "") -> None:
    """The options that say how to read one set. A prefix of "source-" gives --source-images and so on."""
    group = parser.add_argument_group(f"reading the {prefix.rstrip('-') or 'labelled'} set")
    group.add_argument(f"--{prefix}images", metavar="DIR", help="the image folder (default: near the labels)")
    group.add_argument(
        f"--{prefix}format",
        choices=(*FORMATS, "images"),
        help="the label format, or images for none (default: detected)",
    )
    group.add_argument(f"--{prefix}split", metavar="NAME", help="the split to read, such as train or val")
    group.add_argument(f"--{prefix}fog", choices=FOG_LEVELS, help="the level of Foggy Cityscapes")
    group.add_argument(
        f"--{prefix}where",
        type=_pair,
        action="append",
        metavar="KEY=VALUE",
        help="keep the BDD100K frames with this attribute, such as timeofday=night; may be repeated",
    )


def set_options(args: argparse.Namespace, prefix: str = "") -> dict[str, Any]:
    """The `images`, `format`, `split`, `fog` and `where` arguments of `read_labels` and `read_images`."""
    names = ("images", "format", "split", "fog", "where")
    options = {name: getattr(args, prefix.replace("-", "_") + name) for name in names}
    where: dict[str, list[str]] = {}
    for key, value in options["where"] or ():
        where.setdefault(key, []).append(value)
    return {**options, "where": where or None}


def describe_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())


def describe_left_out(left_out: dict[str, list[str]]) -> list[str]:
    """One line a reason, with the number of files and the first few."""
    lines = []
    for reason, paths in left_out.items():
        names = [os.path.join(*path.split(os.sep)[-2:]) for path in paths[:3]] + ["..."] * (len(paths) > 3)
        lines.append(f"Left out, {reason}: {len(paths)} ({', '.join(names)})")
    return lines


def _pair(text: str) -> tuple[str, str]:
    left, _, right = map(str.strip, text.partition("="))
    if not left or not right:
        raise argparse.ArgumentTypeError(f"expected two names with = between them, got '{text}'")
    return left, right
