"""Who may use a work directory: one run at a time, and a second one only to resume the first."""

import fcntl
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.dist import broadcast_object_list, is_main_process

from mmda.errors import InputError
from mmda.runs.checkpoints import newest_checkpoint
from mmda.runs.names import CHECKPOINTS, IDENTITY, MODEL, RESULTS

_OWN = (MODEL, RESULTS, CHECKPOINTS)


@contextmanager
def claim(work_dir: Path, resume: bool, patterns: Sequence[str] = ()) -> Iterator[Path | None]:
    """Hold `work_dir`, and give every rank the checkpoint to resume from, if any. `patterns` are its phases' files."""
    lock = None
    outcome: list[Any] = [None]
    if is_main_process():
        try:
            work_dir.mkdir(parents=True, exist_ok=True)
            lock = (work_dir / ".lock").open("a")
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock, no orphaned loader worker inherits it
            outcome[0] = _starting_point(work_dir, resume, run_files(work_dir, patterns))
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


def run_files(work_dir: Path, patterns: Sequence[str]) -> list[str]:
    """The names of the files that a new run would replace."""
    found = (path for pattern in (*_OWN, *patterns) for path in sorted(work_dir.glob(pattern)))
    return list(dict.fromkeys(str(path.relative_to(work_dir)) for path in found))


def recorded_identity(work_dir: Path, patterns: Sequence[str]) -> dict[str, Any] | None:
    """The settings of the run whose files are in `work_dir`. Before its first file, any run may take over."""
    path = work_dir / IDENTITY
    recorded = is_main_process() and run_files(work_dir, patterns) and path.exists()
    found = [json.loads(path.read_bytes()) if recorded else None]
    broadcast_object_list(found)
    return found[0]


def _starting_point(work_dir: Path, resume: bool, held: Sequence[str]) -> Path | None:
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
    if checkpoint is None and held and not (work_dir / IDENTITY).exists():
        raise InputError(f"{work_dir} holds {held[0]}, but no {IDENTITY} that shows it to be this run's.")
    for path in damaged:
        print(f"{path} is damaged. Falling back to {checkpoint or 'the start'}.", file=sys.stderr)
    return checkpoint
