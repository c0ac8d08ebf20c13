"""MMEngine's launchers select a GPU, so they fail on a machine without one."""

import atexit
import ctypes
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from mmengine.dist import init_dist, is_distributed

from mmda.errors import InputError, TrainingError

_PR_SET_PDEATHSIG = 1


@contextmanager
def process_group(launcher: str) -> Iterator[None]:
    """Join the other ranks, if there are any. Losing one inside the block raises a TrainingError."""
    if launcher != "none" and not is_distributed():
        _join(launcher)
    try:
        yield
    except RuntimeError as error:
        lost = isinstance(error, torch.distributed.DistError) or "gloo" in str(error)
        if not (lost and is_distributed()):
            raise
        raise TrainingError("Another rank has stopped. The last checkpoint is whole: go on with --resume.") from error


def _join(launcher: str) -> None:
    if launcher == "pytorch" and "RANK" not in os.environ:
        raise InputError("--launcher pytorch is for processes that torchrun starts, as tools/dist_train.sh does.")
    if sys.platform == "linux" and "TORCHELASTIC_RUN_ID" in os.environ:
        # A killed torchrun would leave its ranks training, and holding the work directory.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if torch.cuda.is_available():
        init_dist(launcher, backend="nccl")
    elif launcher == "pytorch":
        torch.distributed.init_process_group("gloo")
    else:
        raise InputError(f"The {launcher} launcher needs GPUs. On CPUs, use tools/dist_train.sh.")
    atexit.register(torch.distributed.destroy_process_group)
