"""A finished run's files, read back."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmda.errors import InputError
from mmda.runs.names import EVIDENCE, EVIDENCE_VERSION, RESULTS, RESULTS_VERSION, check_version


@dataclass
class FinishedRun:
    folder: Path
    results: dict[str, Any]
    evidence: dict[str, Any] | None


def read_run(path: Path) -> FinishedRun:
    """`path` is a run's folder, or its results.json."""
    results = path if path.is_file() else path / RESULTS
    if not results.exists():
        raise InputError(f"{path} holds no finished run: there is no {RESULTS}.")
    evidence = results.with_name(EVIDENCE)
    return FinishedRun(
        results.parent,
        _read(results, RESULTS_VERSION),
        _read(evidence, EVIDENCE_VERSION) if evidence.exists() else None,
    )


def _read(path: Path, newest: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    check_version(content, path, newest)
    return content
