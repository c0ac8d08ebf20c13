"""Train from a config file, with MMDetection's flags."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import run_options

describe = run_options.describe_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a config file, or mmda::FOLDER/NAME.py")
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="CHECKPOINT",
        help="go on from this or the newest checkpoint",
    )
    parser.add_argument("--auto-scale-lr", action="store_true", help="scale the learning rate with the batch")
    run_options.add_config_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    options = run_options.config_options(args)
    if args.resume:
        options["resume"] = args.resume == "auto" or args.resume
    if args.auto_scale_lr:
        options["auto_scale_lr.enable"] = True
    return apis.train(args.config, options)
