"""Write a model as one ONNX file, or as the files that MMDetection or transformers loads."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import options, thresholds
from mmda.left_out import describe_left_out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="model.pth, an MMDetection checkpoint, a transformers folder or hf://owner/model"
    )
    parser.add_argument(
        "--format",
        choices=["onnx", "native"],
        default="onnx",
        help="onnx (default): an image of any size in, boxes out. native: a folder for the model's home library",
    )
    parser.add_argument("--out", metavar="PATH", help="default: beside MODEL, ending in .onnx or _native")
    parser.add_argument("--min-score", type=float, metavar="S", help="drop boxes below this (default: the model's)")
    thresholds.add_option(parser)
    parser.add_argument("--int8", action="store_true", help="put the large layers in 8 bits; needs --images")
    parser.add_argument("--images", action=options.Once, metavar="DIR", help="target images to calibrate --int8 on")
    parser.add_argument("--overwrite", action="store_true", help="replace files of the same names")


def run(args: argparse.Namespace) -> dict[str, Any]:
    settings = {name: getattr(args, name) for name in ("format", "min_score", "int8", "images", "overwrite")}
    return apis.export(args.model, args.out, thresholds=thresholds.from_args(args), **settings)


def describe(result: dict[str, Any]) -> str:
    if "onnx" in result:
        pairs = " ".join(f"{name}={score}" for name, score in result["thresholds"].items())
        lines = [f"Wrote {result['onnx']}" + (f", with the thresholds {pairs}" if pairs else "")]
        if own := result.get("int8"):
            lines += describe_left_out(own["left_out"])
            lines.append(
                f"It scores {own['agreement']:.1f} AP50 against the float32 graph's boxes, "
                f"and runs {own['speed']:.1f} times as fast on this processor."
            )
        return "\n".join(lines)
    return f"Wrote {', '.join(result['files'])} in {result['native']}, for {result['library']}"
