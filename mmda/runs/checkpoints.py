"""iter_N.pth: a model file that also has, under `training`, everything that a run needs to go on."""

import re
from pathlib import Path
from typing import Any

from mmda.errors import InputError
from mmda.models.weights.files import is_whole, read_weights
from mmda.runs.model_file import make_current
from mmda.runs.names import CHECKPOINTS


def checkpoint_path(folder: Path, step: int) -> Path:
    return folder / CHECKPOINTS.replace("*", str(step))


def list_checkpoints(folder: Path) -> list[tuple[int, Path]]:
    """Steps and files, newest first."""
    matches = ((re.fullmatch(r"iter_(\d+)\.pth", path.name), path) for path in folder.glob(CHECKPOINTS))
    return sorted(((int(match[1]), path) for match, path in matches if match), reverse=True)


def read_checkpoint(path: Path) -> dict[str, Any]:
    content = make_current(read_weights(str(path)), str(path))
    if "training" not in content:
        raise InputError(f"{path} is a finished model, not a checkpoint. Start from it with load_from.")
    return content


def newest_checkpoint(folder: Path) -> tuple[Path | None, list[Path]]:
    """The newest whole checkpoint, and the damaged ones that are newer."""
    damaged: list[Path] = []
    for _, path in list_checkpoints(folder):
        if is_whole(path):
            return path, damaged
        damaged.append(path)
    return None, damaged
