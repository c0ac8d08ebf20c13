"""Saving checkpoints."""

from pathlib import Path
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook

from mmda.errors import InputError
from mmda.runs.checkpoints import list_checkpoints


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Saves every `interval` steps and at the end, and keeps the newest `max_keep_ckpts`."""

    priority = "VERY_LOW"

    def __init__(self, interval: int, max_keep_ckpts: int = 3) -> None:
        if interval < 1 or max_keep_ckpts == 0:
            raise InputError("Checkpoints need an interval of 1 or more, and a max_keep_ckpts other than 0.")
        self.interval, self.keep = interval, max_keep_ckpts

    def after_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        step = runner.iter + 1
        if step % self.interval == 0 or step == runner.max_iters:
            runner.save_step(step)
            if runner.rank == 0 and self.keep > 0:
                # Later ones are damaged files that this run fell back from: they must not displace it.
                earlier = [path for number, path in list_checkpoints(Path(runner.work_dir)) if number <= step]
                for path in earlier[self.keep :]:
                    path.unlink()
