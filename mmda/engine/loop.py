"""The training loop."""

import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any

import numpy as np
import torch
from mmdet.registry import LOOPS
from mmengine.dist import all_reduce, barrier
from mmengine.runner import BaseLoop
from torch import Tensor

from mmda.engine.stopping import stop_requests
from mmda.errors import InputError, Stopped, TrainingError
from mmda.models.adaptation.objective import total_loss

_STEP_STREAM = 2  # the sampler has 0 and 1


@LOOPS.register_module()
class StepLoop(BaseLoop):
    """Runs `max_iters` updates. Each one's randomness is a function of the seed, the step and the rank."""

    epoch, max_epochs = 0, 1  # MMEngine's hooks read these

    def __init__(self, runner: Any, dataloader: dict, max_iters: int, val_interval: int | None = None) -> None:
        self._runner = runner
        self.dataloader = runner.build_pair_loader(dataloader)
        self.max_iters, self.val_interval = max_iters, val_interval
        self.iter = 0
        self.lr = 0.0  # of the last step
        self.seconds = 0.0  # spent in steps, over all resumes
        self.step_context: Callable[[], AbstractContextManager] = nullcontext  # the compiler's settings
        self._totals: dict[str, Tensor] = {}
        self._counts: Counter[str] = Counter()  # a phase may start between two logs

    def run(self) -> torch.nn.Module:
        runner = self.runner
        runner.call_hook("before_train")
        runner.call_hook("before_train_epoch")  # once, as in MMEngine's own loop over steps
        runner.model.train()
        self.dataloader.sampler.start = self.iter * runner.optim_wrapper.batches_a_step
        try:
            with stop_requests() as stop_requested:
                self._run_steps(iter(self.dataloader), stop_requested)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # releases the loader, which ends its workers
            runner.call_hook("after_failure")
            raise
        runner.call_hook("after_train_epoch")
        runner.conclude()
        runner.call_hook("after_train")
        return runner.model

    def _run_steps(self, batches: Iterator, stop_requested: Callable[[], int]) -> None:
        runner = self.runner
        while self.iter < self.max_iters:
            started = time.perf_counter()
            first = _checked(next(batches))
            runner.call_hook("before_train_iter", batch_idx=self.iter, data_batch=first)
            outputs = self.step(chain([first], batches))
            self.seconds += time.perf_counter() - started
            runner.call_hook("after_train_iter", batch_idx=self.iter, data_batch=first, outputs=outputs)
            if signal := stop_requested():
                runner.save_step(self.iter + 1)
                barrier()  # torchrun kills the other ranks once one has ended
                raise Stopped(f"Stopped after step {self.iter + 1}, which is saved. Go on with --resume.", signal)
            self.iter += 1
            if self.val_interval and self.iter % self.val_interval == 0 and self.iter < self.max_iters:
                runner.val()

    def step(self, batches: Iterator) -> dict[str, Tensor]:
        """One update. Nothing here waits for the device."""
        runner, optim = self.runner, self.runner.optim_wrapper
        entropy = (runner.seed, _STEP_STREAM, self.iter, runner.rank)
        # Only the device's generator: torch.manual_seed records a stack trace for each idle back end.
        generator = torch.cuda if optim.device.type == "cuda" else torch.default_generator
        generator.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
        runner.adapter.before_update(self.iter, self.max_iters)
        for _ in range(optim.batches_a_step):
            batch = {stream: part.to(optim.device) for stream, part in _checked(next(batches)).items()}
            with self.step_context():
                try:
                    with optim.optim_context(runner.model):
                        outputs = runner.model(batch)
                except FloatingPointError as error:
                    raise self.diverged(str(error)) from error
                outputs["loss"] = total_loss(outputs)
                optim.update_params(outputs["loss"])
            self._totals |= {name: self._totals.get(name, 0) + value.detach() for name, value in outputs.items()}
            self._counts.update(outputs.keys())
        runner.adapter.after_update(self.iter, self.max_iters)
        self.lr = optim.param_groups[0]["lr"]
        for scheduler in runner.param_schedulers:
            scheduler.step()
        return outputs

    def means(self, reset: bool) -> dict[str, float]:
        """Each scalar's mean over all ranks since the last reset. Raises if one is not finite."""
        if not self._totals:
            return {}
        totals = torch.stack([total.float() / self._counts[name] for name, total in self._totals.items()])
        all_reduce(totals, "mean")
        means = dict(zip(self._totals, totals.tolist(), strict=True))
        if broken := [name for name, value in means.items() if not np.isfinite(value)]:
            raise self.diverged(f"Non-finite {', '.join(broken)}")
        if reset:
            self._totals, self._counts = {}, Counter()
        return means

    def diverged(self, what: str) -> TrainingError:
        return TrainingError(
            f"{what} by step {self.iter + 1}: the run has diverged. Its checkpoints are untouched. "
            "Try a lower optim_wrapper.optimizer.lr."
        )


def _checked(batch: Any) -> Any:
    if isinstance(batch, InputError):
        raise batch
    return batch
