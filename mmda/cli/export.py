"""Write a model as one ONNX file, or as the files that MMDetection or transformers loads."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import thresholds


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
    parser.add_argument("--overwrite", action="store_true", help="replace files of the same names")


def run(args: argparse.Namespace) -> dict[str, Any]:
    scores = {"min_score": args.min_score, "thresholds": thresholds.from_args(args)}
    return apis.export(args.model, args.out, format=args.format, overwrite=args.overwrite, **scores)


def describe(result: dict[str, Any]) -> str:
    if "onnx" in result:
        pairs = " ".join(f"{name}={score}" for name, score in result["thresholds"].items())
        return f"Wrote {result['onnx']}" + (f", with the thresholds {pairs}" if pairs else "")
    return f"Wrote {', '.join(result['files'])} in {result['native']}, for {result['library']}"
