"""Telling mmda's files from someone else's of the same name, which are never replaced."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from mmda.errors import InputError
from mmda.runs.names import IDENTITY

CONFIG_HEADER = "# Written by mmda. To repeat the run: mmda train config.py --work-dir NEW_FOLDER\n"
# How each kind of file opens.
_OPENINGS = {
    "config": re.escape(CONFIG_HEADER),
    "results": r'\{\s*"format_version": \d+,\s*"name": ',
    "evidence": r'\{\s*"format_version": \d+,\s*"gallery": ',
    "predictions": r'\{"info":\{"description":"mmda predictions"',
    "report": r"\s*<!doctype html>.*?<title>mmda report</title>",
    "table": r"(\| )?method(,| \| )target(,| \| )runs(,| \| )seeds",
}
_OURS = re.compile("|".join(f"(?:{opening})" for opening in _OPENINGS.values()).encode(), re.DOTALL)


def is_foreign(path: Path) -> bool:
    if not path.is_file():
        return path.exists()
    if path.name == IDENTITY:
        return not _is_identity(path)
    with path.open("rb") as stream:
        return not _OURS.match(stream.read(1024))


def _is_identity(path: Path) -> bool:
    """It opens with the model's settings, in the config's order."""
    try:
        return {"model", "train_dataloader", "seed", "ranks"} <= json.loads(path.read_bytes()).keys()
    except (ValueError, AttributeError):
        return False


def refuse_foreign(paths: Iterable[Path]) -> None:
    for path in filter(is_foreign, paths):
        raise InputError(f"{path} exists, and mmda did not write it. Move it, or choose another place to write to.")
