"""Progress on the terminal, and scalars in the log and MMEngine's back ends."""

import sys
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from tqdm import tqdm


@HOOKS.register_module()
class ProgressHook(Hook):
    """Every `interval` steps, records the mean of each scalar. A non-finite one stops the run."""

    priority = "BELOW_NORMAL"

    def __init__(self, interval: int = 50) -> None:
        self.interval = interval

    def before_train(self, runner: Any) -> None:
        self.bar = tqdm(
            desc="Training",
            total=runner.max_iters,
            initial=runner.iter,
            unit="step",
            disable=runner.rank != 0,
            mininterval=0.5 if sys.stderr.isatty() else 15,
            maxinterval=15,
        )

    def after_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        step = runner.iter + 1
        if step % self.interval == 0 or step == runner.max_iters:
            scalars = runner.train_loop.means(reset=True) | {"lr": runner.train_loop.lr}
            runner.history.append({"step": step, **scalars})
            runner.log_scalars(scalars, step)
            self.bar.set_postfix(loss=f"{scalars['loss']:.3f}", refresh=False)
        self.bar.update()

    def after_train(self, runner: Any) -> None:
        self.bar.close()
