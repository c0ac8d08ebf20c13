"""Detect objects in an image or a folder, and write them as a COCO file."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import options
from mmda.left_out import describe_left_out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=f"an exported ONNX file, {options.ANY_MODEL}")
    add("images", metavar="IMAGES", help="an image, or a folder of them at any depth")
    add("--out", required=True, metavar="DIR", help="where predictions.json goes")
    add("--min-score", type=float, metavar="S", help="drop boxes below this (default: the model's, 0.05)")
    add("--draw", action="store_true", help="also save each image with its boxes, under DIR/drawn")
    add("--draw-score", type=float, default=0.5, metavar="S", help="the lowest score drawn (default: 0.5)")
    add("--precision", default="auto", help="auto (default), float32, bfloat16 or float16")
    add("--classes", nargs="+", action="extend", metavar="NAME", help="find only these; OWL-ViT needs them")
    add("--no-tiles", dest="tiles", action="store_false", help="shrink every image into one look, however large")
    add("--overwrite", action="store_true", help="replace earlier predictions in DIR")


def run(args: argparse.Namespace) -> dict[str, Any]:
    names = ("min_score", "draw", "draw_score", "precision", "classes", "tiles", "overwrite")
    return apis.predict(args.model, args.images, args.out, **{name: getattr(args, name) for name in names})


def describe(result: dict[str, Any]) -> str:
    lines = [*describe_left_out(result["left_out"]), *(f"Warning: {each}" for each in result["warnings"])]
    lines.append(f"{result['boxes']} boxes in {result['images']} images: {result['predictions']}")
    return "\n".join([*lines, f"Pictures: {result['drawn']}"] if result["drawn"] else lines)
