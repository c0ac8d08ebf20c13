"""Compiling the step. It has no shape that depends on the data, so each shape of batch is one graph."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from itertools import islice
from types import MethodType
from typing import Any

import torch
import torch._functorch.config
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.structures import ImageBatch

REPAYS = 10_000  # batches of one shape; docs/speed.md has the cost and the gain
SAMPLED = 100  # batches that show which shapes are frequent
GRAPHS = 64  # for compile=True; later shapes run uncompiled
PHASES = 2  # burn-in and the rest
# So that `suppress_errors` covers the backward graph too. Older versions of torch lack the setting.
_BACKWARD_AT_ONCE = {key: True for key in ["force_non_lazy_backward_lowering"] if hasattr(torch._functorch.config, key)}


def choose_compiling(setting: Any, batches: int, device: torch.device) -> Any:
    """`auto` stays only where it may repay. On a GPU compiling is unmeasured, so it has to be asked for."""
    if setting not in (None, False, True, "auto"):
        raise InputError(f"compile is {setting!r}. Use auto, True or False.")
    if setting == "auto":
        return setting if device.type == "cpu" and batches >= REPAYS and compiler_works() else False
    if setting and device.type == "cpu" and not compiler_works():
        raise InputError("compile=True needs a C++ compiler and Python's headers. Install them, or set compile=False.")
    return setting


@cache
def compiler_works() -> bool:
    try:
        torch.compile(lambda values: values + 1)(torch.ones(1))
    except Exception:  # torch has no one type for a missing compiler, header or library
        return False
    return True


def shape_of(batches: Mapping[str, ImageBatch]) -> tuple:
    return tuple((each.images.shape, (boxes := each.targets()) and boxes.labels.shape) for each in batches.values())


def frequent_shapes(loader: Any) -> set[tuple]:
    """Those that the run will meet REPAYS times. They follow from the seed, so a resumed run finds the same."""
    first = (loader.dataset[draws] for draws in islice(loader.sampler, SAMPLED))
    counts = Counter(shape_of(batches) for batches in first if not isinstance(batches, InputError))
    return {shape for shape, count in counts.items() if count * len(loader.sampler) >= REPAYS * counts.total()}


def compile_step(
    model: nn.Module, setting: Any, loader: Any, device: torch.device, batches_a_step: int
) -> Callable[[], AbstractContextManager]:
    """Replace the model's `forward`. Returns the context for its forward and backward passes."""
    automatic = setting == "auto"
    # Checked again, as a run may resume on another machine.
    shapes = frequent_shapes(loader) if automatic and device.type == "cpu" and compiler_works() else set()
    if not setting or (automatic and not shapes):
        return nullcontext
    # A CUDA graph's replay overwrites the gradients of the batch before (pytorch/pytorch#169545).
    mode = "reduce-overhead" if device.type == "cuda" and batches_a_step == 1 else None
    eager = type(model).forward
    compiled = torch.compile(eager, dynamic=False, mode=mode)
    torch._dynamo.reset_code(eager.__code__)  # an earlier phase's graphs would count against the limit

    def forward(own: nn.Module, batches: Mapping[str, ImageBatch]) -> dict[str, Tensor]:
        return (compiled if not automatic or shape_of(batches) in shapes else eager)(own, batches)

    model.forward = MethodType(forward, model)  # a deep copy binds it to the copy
    settings = {
        "cache_size_limit": PHASES * len(shapes) if automatic else GRAPHS,
        "suppress_errors": automatic,  # a user's part that does not compile must not stop a run that never asked
        "optimize_ddp": False,  # it would cut the graph at each of DDP's buckets
    }
    return partial(_compiler_settings, settings, repeatable=device.type == "cpu")


@contextmanager
def _compiler_settings(settings: dict[str, Any], repeatable: bool) -> Iterator[None]:
    """Unless `repeatable`, the FPN's gradient compiles to atomic adds, whose order changes from run to run."""
    switch = repeatable and not torch.are_deterministic_algorithms_enabled()
    memory: Any = torch.utils.deterministic
    filling = memory.fill_uninitialized_memory
    if switch:
        torch.use_deterministic_algorithms(True, warn_only=True)
        memory.fill_uninitialized_memory = False
    try:
        with torch._dynamo.config.patch(settings), torch._functorch.config.patch(_BACKWARD_AT_ONCE):
            yield
    finally:
        if switch:
            torch.use_deterministic_algorithms(False)
            memory.fill_uninitialized_memory = filling
