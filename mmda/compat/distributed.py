"""MMEngine's launchers select a GPU, so they fail on a machine without one."""

import atexit
import ctypes
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from mmengine.dist import init_dist, is_distributed

from mmda.errors import InputError, TrainingError

_PR_SET_PDEATHSIG = 1
_LOST = re.compile(r"connection (closed|reset)|broken pipe|remote process exited", re.IGNORECASE)


@contextmanager
def process_group(launcher: str) -> Iterator[None]:
    """Join the other ranks, if there are any. Losing one inside the block raises a TrainingError."""
    if launcher != "none" and not is_distributed():
        _join(launcher)
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip()
        between_ranks = isinstance(error, torch.distributed.DistError) or "gloo" in cause
        if isinstance(error, TrainingError) or not (between_ranks and is_distributed()):
            raise
        what = "Another rank has stopped" if _LOST.search(cause) else "The ranks could not work together"
        raise TrainingError(f"{what}. The last checkpoint is whole: go on with --resume. The cause: {cause}") from error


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
