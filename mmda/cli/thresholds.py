"""The --thresholds option."""

import argparse
import os

from mmda.errors import InputError


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--thresholds",
        nargs="+",
        action="extend",
        metavar="CLASS=S",
        help="the lowest score of each class, as in car=0.6 bus=0.4; other classes keep --min-score. "
        "Or one path, for those of best F1: a run's folder, or the JSON that mmda score --json printed",
    )


def from_args(args: argparse.Namespace) -> dict[str, float] | str | None:
    """The `thresholds` argument of the Python calls."""
    given = args.thresholds
    if not given:
        return None
    if len(given) == 1 and ("=" not in given[0] or os.path.exists(given[0])):  # a run may be called lr=0.1
        return given[0]
    thresholds: dict[str, float] = {}
    for name, score in map(_pair, given):
        if name in thresholds and thresholds[name] != score:
            raise InputError(f"--thresholds gives '{name}' twice: {thresholds[name]} and {score}.")
        thresholds[name] = score
    return thresholds


def _pair(text: str) -> tuple[str, float]:
    name, _, score = text.rpartition("=")  # a class name may hold = too
    try:
        if name.strip():
            return name.strip(), float(score)
    except ValueError:
        pass
    raise InputError(f"--thresholds takes CLASS=SCORE pairs, or the path of one run or JSON file, and not '{text}'.")
