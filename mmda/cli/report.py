"""Rebuild a run's report.html, or compare several runs."""

import argparse
from typing import Any

from mmda import apis
from mmda.report.ablation import as_markdown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run's folder")
    parser.add_argument(
        "--out", metavar="PATH", help="a folder or .html file (default: RUN, or ./comparison for several)"
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    return apis.report(args.runs, args.out)


def describe(result: dict[str, Any]) -> str:
    return f"{as_markdown(result['table'])}\nWrote {', '.join(result['files'])}"
