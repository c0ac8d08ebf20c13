"""Detect objects in images and videos, and write them as a COCO file or as a tool's labels."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import options, thresholds
from mmda.left_out import describe_left_out

OUT_FORMATS = ("coco", "yolo", "voc", "cvat", "labelme", "csv", "label-studio")  # importing WRITERS would slow --help


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=f"an exported ONNX file, {options.ANY_MODEL}")
    add("images", metavar="IMAGES", help="an image, a video, or a folder of them at any depth")
    add("--out", required=True, metavar="DIR", help="where predictions.json goes")
    add(
        "--format",
        dest="out_format",
        choices=OUT_FORMATS,
        default="coco",
        help="write labels in this format too (default: coco, which is predictions.json alone)",
    )
    add("--min-score", type=float, metavar="S", help="drop boxes below this (default: the model's, 0.05; labels: 0.5)")
    thresholds.add_option(parser)
    add("--draw", action="store_true", help="also save each image and video with its boxes, under DIR/drawn")
    add("--draw-score", type=float, metavar="S", help="the lowest score drawn (default: 0.5, or the thresholds)")
    add("--precision", default="auto", help="auto (default), float32, bfloat16 or float16")
    add("--classes", nargs="+", action="extend", metavar="NAME", help="find only these; OWL-ViT needs them")
    add("--no-tiles", dest="tiles", action="store_false", help="shrink every image into one look, however large")
    add("--overwrite", action="store_true", help="replace earlier predictions in DIR")


def run(args: argparse.Namespace) -> dict[str, Any]:
    names = ("min_score", "out_format", "draw", "draw_score", "precision", "classes", "tiles", "overwrite")
    given = {name: getattr(args, name) for name in names}
    return apis.predict(args.model, args.images, args.out, thresholds=thresholds.from_args(args), **given)


def describe(result: dict[str, Any]) -> str:
    lines = [*describe_left_out(result["left_out"]), *(f"Warning: {each}" for each in result["warnings"])]
    if result["thresholds"]:
        lines.append("Thresholds: " + ", ".join(f"{name} {own:.3g}" for name, own in result["thresholds"].items()))
    frames, videos = sum(result["videos"].values()), len(result["videos"])
    parts = [f"{result['images'] - frames} images"] * (result["images"] > frames)
    parts += [f"{frames} frames of {videos} video{'s' * (videos > 1)}"] * bool(videos)
    lines.append(f"{result['boxes']} boxes in {' and '.join(parts)}: {result['predictions']}")
    if labels := result["labels"]:
        lines.append(f"{labels['boxes']} of them as {labels['format']} labels: {labels['path']}")
        if labels["min_score"]:
            lines.append(f"  Those reach their class's threshold, or else {labels['min_score']} (--min-score).")
    return "\n".join([*lines, f"Drawn: {result['drawn']}"] if result["drawn"] else lines)
