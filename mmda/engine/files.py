"""Writing a run's files so that a crash leaves either the old one or the new one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import torch

from mmda.errors import TrainingError
from mmda.formats.files import replacing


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
