"""Score predictions against labels: AP, and each class's best threshold with its precision and recall."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import options
from mmda.left_out import describe_left_out

_MOST_UNSCORED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", metavar="LABELS", help="a label file or folder; of several splits, val is used")
    parser.add_argument("predictions", metavar="PREDICTIONS", help="predictions.json, or a COCO results list")
    parser.add_argument(
        "--out",
        action=options.Once,
        metavar="DIR",
        help="also write DIR/scores.html, with curves, confusions, and the worst misses and false boxes",
    )
    options.add_set_options(parser)
    options.add_class_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    reading = options.set_options(args) | options.class_options(args)
    return apis.score(args.labels, args.predictions, out=args.out, **reading)


def describe(result: dict[str, Any]) -> str:
    from mmda.scoring import format_scores

    split = f" (split {result['split']})" if result["split"] else ""
    shown = {name: row for name, row in result["per_class"].items() if row["AP"] is not None}
    unscored = [name for name in result["per_class"] if name not in shown]
    many = len(unscored) > _MOST_UNSCORED  # a COCO model has dozens, which would bury the others
    lines = [format_scores(result | {"per_class": shown} if many else result)]
    if many:
        names = ", ".join(unscored[:_MOST_UNSCORED])
        lines.append(f"Classes with no labelled boxes, left out of the mean: {len(unscored)} ({names}, ...)")
    lines.append(f"Images scored: {result['images']}{split}")
    if result["changes"]:
        lines.append(f"Changed in the labels: {options.describe_counts(result['changes'])}")
    if result["classes_left_out"]:
        lines.append(f"Labelled classes that are not scored: {', '.join(result['classes_left_out'])}")
    if result["images_left_out"]:
        lines.append(f"Predicted images that the labels do not list: {result['images_left_out']}")
    lines += describe_left_out(result["left_out"])
    return "\n".join([*lines, f"Wrote {result['page']}"] if "page" in result else lines)
