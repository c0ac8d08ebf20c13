"""Progress on the terminal, and scalars in the log and MMEngine's back ends."""

from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook

from mmda.engine.hooks.health import health_warnings
from mmda.errors import InputError
from mmda.inference.progress_bar import progress_bar


@HOOKS.register_module()
class ProgressHook(Hook):
    """Every `interval` steps, records the mean of each scalar. A non-finite one stops the run."""

    priority = "BELOW_NORMAL"

    def __init__(self, interval: int = 50, title: str = "Training") -> None:
        if interval < 1:
            raise InputError("The log needs an interval of 1 or more.")
        self.interval, self.title = interval, title
        self.warned: set[str] = set()

    def before_train(self, runner: Any) -> None:
        self.title = runner.title or self.title
        self.bar = progress_bar(None, self.title, "step", total=runner.max_iters, initial=runner.iter, delay=0)

    def after_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        step = runner.iter + 1
        if step % self.interval == 0 or step == runner.max_iters:
            scalars = runner.train_loop.means(reset=True) | {"lr": runner.train_loop.lr}
            runner.history.append({"step": step, **scalars})
            runner.log_scalars(scalars, step)
            for kind, message in health_warnings(runner.history).items():
                if kind not in self.warned and runner.rank == 0:
                    self.warned.add(kind)
                    runner.logger.warning(message)
            self.bar.set_postfix(loss=f"{scalars['loss']:.3f}", refresh=False)
        self.bar.set_description("Burn-in" if runner.adapter.burning_in else self.title, refresh=False)
        self.bar.update()

    def after_train_epoch(self, runner: Any) -> None:
        self.bar.close()

    after_failure = after_train_epoch
