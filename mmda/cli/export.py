"""Write a model as one ONNX file: an image of any size in, boxes out."""

import argparse
from typing import Any

from mmda import apis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="model.pth")
    parser.add_argument("--out", metavar="FILE", help="default: beside MODEL, ending in .onnx")
    parser.add_argument("--min-score", type=float, metavar="S", help="drop boxes below this (default: the model's)")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(args: argparse.Namespace) -> dict[str, Any]:
    return apis.export(args.model, args.out, min_score=args.min_score, overwrite=args.overwrite)


def describe(result: dict[str, Any]) -> str:
    return f"Wrote {result['onnx']}"
