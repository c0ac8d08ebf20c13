"""Score a checkpoint on a config's labelled sets, with MMDetection's flags."""

import argparse
from typing import Any

from mmda import apis
from mmda.cli import run_options

describe = run_options.describe_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a config file, or mmda::FOLDER/NAME.py")
    parser.add_argument("checkpoint", metavar="CHECKPOINT", help="model.pth, iter_N.pth, or MMDetection's")
    run_options.add_config_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    return apis.evaluate(args.config, args.checkpoint, run_options.config_options(args))
