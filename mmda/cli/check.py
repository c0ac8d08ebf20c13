"""Report what a label set, an image folder or a video holds, and every problem in it.

Exits with status 1 if there is an error.
"""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import options
from mmda.left_out import describe_left_out, describe_videos

_MOST_WARNINGS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="a label file, a data set's folder, a video, or a folder of images and videos"
    )
    options.add_set_options(parser)
    options.add_class_options(parser)
    parser.add_argument("--quick", action="store_true", help="read only image headers; misses truncated files")
    parser.add_argument("--draw", metavar="DIR", help="draw some images with their boxes into this folder")
    parser.add_argument("--samples", type=int, default=12, metavar="N", help="how many to draw (default: 12)")


def run(args: argparse.Namespace) -> dict[str, Any]:
    reading = options.set_options(args) | options.class_options(args)
    return apis.check(args.path, **reading, decode=not args.quick, draw=args.draw, samples=args.samples)


def describe(result: dict[str, Any]) -> str:
    lines = [f"{result['path']}: {result['format']}"]
    if result["image_folder"] not in (None, result["path"]):
        lines.append(f"Images in {result['image_folder']}")
    columns = result["splits"] if len(result["splits"]) > 1 else {"".join(result["splits"]): result}
    rows = [("", list(columns)), ("images", [part["images"] for part in columns.values()])]
    if result["format"] != "images":
        rows.append(("without boxes", [part["images_without_boxes"] for part in columns.values()]))
        rows += [(f"  {name}", [p["boxes"].get(name, 0) for p in columns.values()]) for name in result["boxes"]]
        rows.append(("ignored regions", [part["ignored_regions"] for part in columns.values()]))
    left, wide = max(len(title) for title, _ in rows), max(8, *map(len, columns))
    table = (f"{title:<{left}}" + "".join(f" {cell:>{wide}}" for cell in cells) for title, cells in rows)
    lines += filter(str.strip, table)
    if result["changes"]:
        lines.append(f"Changed: {options.describe_counts(result['changes'])}")
    lines += describe_videos(result["videos"]) + describe_left_out(result["left_out"])
    for problem in result["problems"][: result["errors"] + _MOST_WARNINGS]:
        line = f":{problem['line']}" if problem["line"] else ""
        lines.append(f"{problem['file']}{line}: {problem['severity']}: {problem['message']}")
    if result["warnings"] > _MOST_WARNINGS:
        lines.append(f"... and {result['warnings'] - _MOST_WARNINGS} more warnings; --json lists them all")
    lines += [f"Drew {path}" for path in result["drawn"]]
    lines.append(f"Errors: {result['errors']}. Warnings: {result['warnings']}.")
    return "\n".join(lines)
