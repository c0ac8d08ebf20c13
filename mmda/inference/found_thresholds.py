"""The thresholds of best F1, read back from a run's results or from what `mmda score --json` printed."""

import os
from pathlib import Path
from typing import Any

from mmda.errors import InputError
from mmda.formats.files import StrPath
from mmda.formats.json_file import JsonFile
from mmda.runs.names import RESULTS, RESULTS_VERSION, check_version


def read_thresholds(source: StrPath, model: str, is_committee: bool) -> dict[str, Any]:
    """Only the classes that have one. A run scores up to three models, and `model` chooses among them."""
    path = Path(source).expanduser()
    if path.is_dir():
        path /= RESULTS
    if not path.is_file():
        raise InputError(f"There is no {path} to take thresholds from. Name a finished run, or a JSON file of scores.")
    content = JsonFile(path).whole(dict[str, Any])
    try:
        scores = content if "per_class" in content else _target_scores(content, path, model, is_committee)
        found = {name: row["threshold"] for name, row in scores["per_class"].items() if "threshold" in row}
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is neither a run's results nor what mmda score --json prints.") from None
    if not found:
        raise InputError(f"{path} has scores without thresholds. Score the model again, with mmda score --json.")
    if all(score is None for score in found.values()):
        raise InputError(f"{path} has no thresholds, as the model found none of the labelled objects.")
    return {name: score for name, score in found.items() if score is not None}


def _target_scores(results: dict[str, Any], path: Path, model: str, is_committee: bool) -> dict[str, Any]:
    scores = results["scores"]
    check_version(results, path, RESULTS_VERSION)
    if _is_baseline(model, results, path.parent):
        scores = results["source_only_scores"]
    elif not is_committee:
        scores = results.get("student_scores", scores)
    elif "student_scores" not in results:
        raise InputError(f"{model} is a committee, and {path} scored a single model, whose thresholds do not fit it.")
    if "target" not in scores:
        raise InputError(
            f"{path} has no thresholds, as the run scored no labelled target images. Label some, and give them to "
            "mmda adapt as --target-val, or take the JSON that mmda score --json prints for them."
        )
    return scores["target"]


def _is_baseline(model: str, results: dict[str, Any], folder: Path) -> bool:
    if not (baseline := results.get("baseline")):
        return False
    moved = folder / os.path.relpath(baseline, results["work_dir"])  # the run's folder may be elsewhere by now
    return Path(model).expanduser().resolve() in (Path(baseline).resolve(), moved.resolve())
