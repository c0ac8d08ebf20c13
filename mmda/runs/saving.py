"""Writing a run's files so that a crash leaves either the old one or the new one."""

import copy
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import torch
from mmengine.config import Config

from mmda.errors import TrainingError
from mmda.formats.files import replacing
from mmda.runs.ownership import CONFIG_HEADER, is_foreign, refuse_foreign
from mmda.settings.text import config_text


@contextmanager
def _saving(path: Path) -> Iterator[IO[bytes]]:
    try:
        with replacing(path, sole_writer=True) as stream:
            yield stream
    except (OSError, RuntimeError) as error:  # torch reports a failed write as a RuntimeError
        cause = error.__context__ if isinstance(error.__context__, OSError) else error
        raise TrainingError(f"Could not write {path}: {cause}. Earlier files are whole.") from error


def save_tensors(content: dict[str, Any], path: Path) -> None:
    with _saving(path) as stream:
        torch.save(content, stream)


def save_text(text: str, path: Path) -> None:
    with _saving(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def save_json(content: dict[str, Any], path: Path, indent: int | None = 2) -> None:
    save_text(json.dumps(content, indent=indent) + "\n", path)


def save_config(cfg: Config, path: Path) -> None:
    """Write a config that repeats the run, in any folder. A file of the user's by that name stays."""
    if is_foreign(path):
        path = path.with_name(f"mmda_{path.name}")
        refuse_foreign([path])
    cfg = copy.deepcopy(cfg)
    for key in ("work_dir", "launcher"):
        cfg.pop(key, None)
    cfg.data.root = os.path.abspath(os.path.expanduser(cfg.data.get("root") or ""))
    del cfg.optim_wrapper["precision"]
    save_text(CONFIG_HEADER + config_text(cfg), path)
