"""SIGTERM and Ctrl-C end a run after the step in progress, with a checkpoint."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from types import FrameType

import torch
import torch.distributed as dist

from mmda.models.precision import default_device

SIGNALS = (signal.SIGINT, signal.SIGTERM)
GPU_INTERVAL = 10  # steps between two questions to the other ranks, as each waits for the device
WORKER_GRACE = 120  # seconds, after which a worker that nobody has ended dies


@contextmanager
def stop_requests() -> Iterator[Callable[[], int]]:
    """Yields a call that gives the signal that any rank has received, or 0. All ranks must call it together."""
    received = 0

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal received
        if not received:  # torchrun repeats a Ctrl-C, and that must not cut the save short
            print("\nSaving a checkpoint after this step, then stopping.", file=sys.stderr)
        received = received or number

    # On the ranks' own back end: a second group would have to find the other nodes by their host names.
    device, calls = default_device(), count(1)
    every = GPU_INTERVAL if device.type == "cuda" else 1

    def requested() -> int:
        if not dist.is_initialized():
            return received
        if next(calls) % every:
            return 0
        shared = torch.tensor(received, device=device)
        dist.all_reduce(shared, dist.ReduceOp.MAX)
        return int(shared)

    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, note) for number in SIGNALS if in_main_thread}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def outlive_stop_signals(worker: int) -> None:
    """For loader workers, which a job scheduler signals too: serve until the run has saved and ends them."""
    for number in SIGNALS:
        signal.signal(number, lambda *_: signal.alarm(WORKER_GRACE))
