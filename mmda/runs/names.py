"""Every file name and format version."""

from typing import Any

from mmda.errors import InputError

MODEL, CONFIG, IDENTITY = "model.pth", "config.py", "run.json"
RESULTS, TEST_RESULTS, EVIDENCE, REPORT = "results.json", "test_results.json", "evidence.json", "report.html"
STUDENT, AUDITION = "student.pth", "labellers.json"
CHECKPOINTS = "iter_*.pth"
PREDICTIONS, PARTIAL_PREDICTIONS, DRAWN = "predictions.json", "predictions_partial.json", "drawn"

MODEL_VERSION = 4  # of model files, checkpoints and run.json
RESULTS_VERSION = EVIDENCE_VERSION = AUDITION_VERSION = 1


def labels_file(stream: str) -> str:
    return f"{stream}_labels.json"


def check_version(content: Any, path: object, newest: int) -> None:
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} was not written by mmda: it has no format version.")
    if version > newest:
        raise InputError(f"{path} has format version {version}, and this mmda reads up to {newest}. Upgrade mmda.")
