"""Who may use a work directory: one run at a time, and a second one only to resume the first."""

import fcntl
import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.dist import broadcast_object_list, is_main_process

from mmda.engine.checkpoints import list_checkpoints, newest_checkpoint
from mmda.errors import InputError
from mmda.report.runs import RESULTS

MODEL, CONFIG, IDENTITY = "model.pth", "config.py", "run.json"
TEST_RESULTS, TARGET_LABELS = "test_results.json", "target_labels.json"
BASELINE, LABELLER = "source_only", "labeller"  # the folders of the early phases


@contextmanager
def claim(work_dir: Path, resume: bool) -> Iterator[Path | None]:
    """Hold `work_dir`, and give every rank the checkpoint to resume from, if any."""
    lock = None
    outcome: list[Any] = [None]
    if is_main_process():
        try:
            work_dir.mkdir(parents=True, exist_ok=True)
            lock = (work_dir / ".lock").open("a")
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock, no orphaned loader worker inherits it
            outcome[0] = _starting_point(work_dir, resume)
        except BlockingIOError:
            outcome[0] = InputError(f"{work_dir} is in use by another run.")
        except OSError as error:
            outcome[0] = InputError(f"Cannot use {work_dir} as a work directory: {error.strerror}.")
        except InputError as error:
            outcome[0] = error
    try:
        broadcast_object_list(outcome)
        if isinstance(outcome[0], InputError):
            raise outcome[0]
        yield outcome[0]
    finally:
        if lock is not None:
            lock.close()


def run_files(work_dir: Path) -> list[str]:
    """The names of the files that a new run would replace."""
    finished = [name for name in (MODEL, RESULTS) if (work_dir / name).exists()]
    early = [*work_dir.glob(f"{BASELINE}/*.pth"), *work_dir.glob(f"{LABELLER}/*.pth"), *work_dir.glob(TARGET_LABELS)]
    return finished + [str(path.relative_to(work_dir)) for path in [*dict(list_checkpoints(work_dir)).values(), *early]]


def recorded_identity(work_dir: Path) -> dict[str, Any] | None:
    """The settings of the run whose files are in `work_dir`. Before its first file, any run may take over."""
    path = work_dir / IDENTITY
    found = [json.loads(path.read_bytes()) if is_main_process() and run_files(work_dir) and path.exists() else None]
    broadcast_object_list(found)
    return found[0]


def _starting_point(work_dir: Path, resume: bool) -> Path | None:
    held = run_files(work_dir)
    finished = [name for name in held if name in (MODEL, RESULTS)]
    if not resume:
        if held:
            raise InputError(
                f"{work_dir} already holds a run ({held[0]}). Go on with it by --resume, or choose another folder."
            )
        return None
    checkpoint, damaged = newest_checkpoint(work_dir)
    if checkpoint is None and finished:
        raise InputError(f"{work_dir} holds a finished run ({finished[0]}), and no whole checkpoint to resume.")
    for path in damaged:
        print(f"{path} is damaged. Falling back to {checkpoint or 'the start'}.", file=sys.stderr)
    return checkpoint


def check_same_run(stored: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    if differences := list(_differences(stored, current, "")):
        raise InputError(f"Cannot resume, as this is not the same run: {'; '.join(differences[:5])}.")


def _differences(stored: Any, current: Any, name: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(current, dict):
        for key in {**stored, **current}:
            yield from _differences(stored.get(key), current.get(key), f"{name}.{key}" if name else key)
    elif stored != current:
        yield f"{name} was {stored!r:.80} and is now {current!r:.80}"
