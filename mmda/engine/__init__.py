"""MMEngine extensions: the runner, its loop, hooks and optimisers."""

import mmda.compat  # noqa: F401

from mmda.engine.hooks.checkpoint import AtomicCheckpointHook
from mmda.engine.hooks.progress import ProgressHook
from mmda.engine.loop import StepLoop
from mmda.engine.optim import TwoOptimizerConstructor, TwoOptimizerWrapper
from mmda.engine.schedule import RunFractionLR

__all__ = [
    "AtomicCheckpointHook",
    "ProgressHook",
    "RunFractionLR",
    "StepLoop",
    "TwoOptimizerConstructor",
    "TwoOptimizerWrapper",
]
