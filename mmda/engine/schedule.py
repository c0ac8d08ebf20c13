"""A learning rate schedule that `train_cfg.max_iters` alone rescales."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import PARAM_SCHEDULERS
from mmengine.optim import _ParamScheduler


@PARAM_SCHEDULERS.register_module()
class RunFractionLR(_ParamScheduler):
    """A linear warm-up, then a drop by `gamma` at each milestone. Times are fractions of the run."""

    def __init__(
        self,
        optimizer: Any,
        *,
        warmup: float,
        warmup_start: float,
        milestones: Sequence[float],
        gamma: float = 0.1,
        **scheduler: Any,
    ) -> None:
        self.warmup, self.warmup_start = warmup, warmup_start
        self.milestones, self.gamma = list(milestones), gamma
        super().__init__(optimizer, param_name="lr", **scheduler)

    def _get_value(self) -> list[float]:
        steps = self.end - self.begin
        warmed = min(self.last_step / (self.warmup * steps), 1) if self.warmup else 1
        drops = sum(self.last_step >= round(milestone * steps) for milestone in self.milestones)
        factor = (self.warmup_start + (1 - self.warmup_start) * warmed) * self.gamma**drops
        return [rate * factor for rate in self.base_values]
