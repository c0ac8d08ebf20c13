"""Training: the runner, its loop, hooks and optimisers, and the files that a run writes."""

import mmda.compat  # noqa: F401

from mmda.engine.checkpoints import AtomicCheckpointHook
from mmda.engine.loop import StepLoop
from mmda.engine.optim import TwoOptimizerConstructor, TwoOptimizerWrapper
from mmda.engine.progress import ProgressHook
from mmda.engine.schedule import RunFractionLR

__all__ = [
    "AtomicCheckpointHook",
    "ProgressHook",
    "RunFractionLR",
    "StepLoop",
    "TwoOptimizerConstructor",
    "TwoOptimizerWrapper",
]
