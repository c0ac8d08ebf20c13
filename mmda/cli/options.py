"""Options that several commands share."""

import argparse
from collections import Counter
from functools import partial
from typing import Any

from mmda.errors import InputError

FORMATS = (
    "coco",
    "voc",
    "yolo",
    "kitti",
    "bdd100k",
    "cityscapes",
    "labelme",
    "cvat",
    "csv",
    "visdrone",
    "label-studio",
)
FOG_LEVELS = ("0.005", "0.01", "0.02", "all")
ANY_MODEL = "model.pth, an MMDetection checkpoint, hf://owner/model or a transformers folder"
_READING = ("images", "format", "split", "fog", "where")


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


class Once(argparse.Action):
    """For an option that names a file: argparse would drop all but the last in silence."""

    def __call__(self, parser: argparse.ArgumentParser, args: Any, value: Any, option: str | None = None) -> None:
        if getattr(args, self.dest) not in (self.default, value):
            parser.error(f"{option} can be given only once")
        setattr(args, self.dest, value)


class InOrder(argparse.Action):
    """Keeps every use, with its place among the others, in `args.in_order`."""

    def __call__(self, parser: argparse.ArgumentParser, args: Any, value: Any, option: str | None = None) -> None:
        vars(args).setdefault("in_order", []).append((self.option_strings[0].removeprefix("--"), value))


def add_set_options(parser: argparse.ArgumentParser, prefix: str = "") -> None:
    """The options that say how to read one set. A prefix of "source-" gives --source-images and so on."""
    group = parser.add_argument_group(f"reading the {prefix.rstrip('-') or 'labelled'} set")
    add = partial(group.add_argument, action=InOrder)
    add(f"--{prefix}images", metavar="DIR", help="the image folder (default: near the labels)")
    add(
        f"--{prefix}format",
        choices=(*FORMATS, "images"),
        help="the label format, or images for none (default: detected)",
    )
    add(f"--{prefix}split", metavar="NAME", help="the split to read, such as train or val")
    add(f"--{prefix}fog", choices=FOG_LEVELS, help="the level of Foggy Cityscapes")
    add(
        f"--{prefix}where",
        type=_pair,
        metavar="KEY=VALUE",
        help="keep the BDD100K frames with this attribute, such as timeofday=night; may be repeated",
    )


def set_options(args: argparse.Namespace) -> dict[str, Any]:
    """The `images`, `format`, `split`, `fog` and `where` arguments of `read_labels` and `read_images`."""
    return _reading(getattr(args, "in_order", []), "")


def named_sets(args: argparse.Namespace, name: str) -> list[tuple[str, dict[str, Any]]]:
    """Each use of the option `name`, with its `set_options`.

    An option that is given once for each set pairs with them in order. Any other is for the set before it.
    """
    given = [(option, value) for option, value in getattr(args, "in_order", []) if _is_for(option, name)]
    paths, counts = [value for option, value in given if option == name], Counter(option for option, _ in given)
    if given and not paths:
        raise InputError(f"--{given[0][0]} needs --{name}.")
    shares: list[list[tuple[str, Any]]] = [[] for _ in paths]
    seen: Counter[str] = Counter()
    for option, value in given:
        seen[option] += 1
        in_turn = counts[option] == len(paths) and not option.endswith("where")
        shares[max(seen[option if in_turn else name] - 1, 0)].append((option, value))
    return [(path, _reading(own, f"{name}-")) for path, own in zip(paths, shares, strict=True)]


def _is_for(option: str, name: str) -> bool:
    return option == name or option in (f"{name}-{key}" for key in _READING)


def _reading(given: list[tuple[str, Any]], prefix: str) -> dict[str, Any]:
    reading: dict[str, Any] = dict.fromkeys(_READING)
    for option, value in given:
        if (key := option.removeprefix(prefix)) == "where":
            reading[key] = reading[key] or {}
            reading[key].setdefault(value[0], []).append(value[1])
        elif key in reading:
            if reading[key] not in (None, value):
                raise InputError(f"--{option} is given twice for one set: {reading[key]} and {value}.")
            reading[key] = value
    return reading


def describe_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())


def _pair(text: str) -> tuple[str, str]:
    left, _, right = map(str.strip, text.partition("="))
    if not left or not right:
        raise argparse.ArgumentTypeError(f"expected two names with = between them, got '{text}'")
    return left, right
