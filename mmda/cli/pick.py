"""Choose the images that are most worth labelling, and write them with a model's boxes to correct."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import options, thresholds
from mmda.cli.predict import OUT_FORMATS
from mmda.left_out import describe_left_out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=f"an exported ONNX file, {options.ANY_MODEL}")
    add("images", metavar="IMAGES", help="a folder of images or videos, or a video")
    add("--count", required=True, type=int, metavar="N", help="how many to pick")
    add("--out", required=True, action=options.Once, metavar="DIR", help="where the images and their boxes go")
    add("--format", default="coco", choices=OUT_FORMATS, help="your labelling tool's (default: coco)")
    add("--exclude", action="append", default=[], metavar="LABELS", help="images labelled before; may be repeated")
    add("--min-score", type=float, metavar="S", help="the lowest score of a pre-label (default: 0.5)")
    thresholds.add_option(parser)
    add("--classes", nargs="+", action="extend", metavar="NAME", help="find only these; OWL-ViT needs them")
    add("--overwrite", action="store_true", help="replace an earlier pick in DIR, unless it was corrected")


def run(args: argparse.Namespace) -> dict[str, Any]:
    settings = {
        name: getattr(args, name) for name in ("count", "format", "exclude", "min_score", "classes", "overwrite")
    }
    return apis.pick(args.model, args.images, args.out, thresholds=thresholds.from_args(args), **settings)


def describe(result: dict[str, Any]) -> str:
    lines = [*describe_left_out(result["left_out"]), *(f"Warning: {each}" for each in result["warnings"])]
    if result["excluded"]:
        lines.append(f"Labelled already: {result['excluded']} images")
    picked = f"{len(result['images'])} of {result['candidates']} images"
    lines.append(f"Picked {picked}, with {result['boxes']} boxes to correct: {result['labels']}")
    return "\n".join([*lines, f"Then give the corrected labels to adapt: --target-labels {result['folder']}"])
