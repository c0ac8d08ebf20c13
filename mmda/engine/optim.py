"""The paper's two optimisers, behind one backward pass, one scaler and one counter."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmdet.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS
from mmengine.model import is_model_wrapper
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper
from torch import Tensor, nn
from torch.optim import Optimizer

from mmda.models.precision import autocast


@OPTIM_WRAPPERS.register_module()
class TwoOptimizerWrapper(OptimWrapper):
    """Steps the detector's optimiser and the domain classifiers' together.

    Each is clipped on its own, so the classifiers' gradients never rescale the detector's.
    A step of the run is one update: `accumulative_counts` batches.
    """

    def __init__(
        self,
        *,
        optimizer: Optimizer,
        domain_optimizer: Optimizer | None = None,
        precision: str = "float32",
        accumulative_counts: int = 1,
        clip_grad: dict | None = None,
    ) -> None:
        super().__init__(optimizer, accumulative_counts, clip_grad)
        self.base_param_settings = None
        self.optimizers = [optimizer] if domain_optimizer is None else [optimizer, domain_optimizer]
        self.batches_a_step = accumulative_counts
        self.precision = precision
        self.device = optimizer.param_groups[0]["params"][0].device
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=precision == "float16")

    @property
    def param_groups(self) -> list[dict]:
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def initialize_count_status(self, model: nn.Module, init_counts: int, max_counts: int) -> None:
        self._inner_count = init_counts * self.batches_a_step

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), autocast(self.precision, self.device):
            yield

    def backward(self, loss: Tensor, **kwargs: Any) -> None:
        super().backward(self.scaler.scale(loss), **kwargs)

    def step(self, **kwargs: Any) -> None:
        for optimizer in self.optimizers:
            if self.clip_grad_kwargs:
                self.scaler.unscale_(optimizer)
                parameters = [p for group in optimizer.param_groups for p in group["params"]]
                self.clip_func(parameters, **self.clip_grad_kwargs, foreach=True)
            with _contiguous_weights(optimizer):
                if self.scaler.is_enabled():
                    _start_momentum(optimizer)
                self.scaler.step(optimizer, **kwargs)
        self.scaler.update()

    def zero_grad(self, **kwargs: Any) -> None:
        for optimizer in self.optimizers:
            optimizer.zero_grad(**kwargs)

    def state_dict(self) -> dict:
        return {
            "optimizers": [each.state_dict() for each in self.optimizers],
            "scaler": self.scaler.state_dict(),
        }

    def load_state_dict(self, state_dict: dict) -> None:
        for optimizer, state in zip(self.optimizers, state_dict["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self.scaler.load_state_dict(state_dict["scaler"])


def _start_momentum(optimizer: Optimizer) -> None:
    """Fused SGD makes its buffers empty, and fills them in its first step. The scaler may skip that step."""
    for group in optimizer.param_groups if isinstance(optimizer, torch.optim.SGD) else ():
        for parameter in group["params"] if group["momentum"] else ():
            if parameter.grad is not None and optimizer.state[parameter].get("momentum_buffer") is None:
                optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter.grad)


@contextmanager
def _contiguous_weights(optimizer: Optimizer) -> Iterator[None]:
    """Show a fused optimiser channels-last weights as contiguous views. On a CPU it would transpose each gradient."""
    fused = [p for group in optimizer.param_groups if group.get("fused") for p in group["params"]]
    held = [(p, p.data, p.grad) for p in fused if p.dim() == 4 and p.grad is not None]
    for parameter, data, grad in held:
        parameter.data = data.permute(0, 2, 3, 1)
        parameter.grad = grad.permute(0, 2, 3, 1)
    try:
        yield
    finally:
        for parameter, data, grad in held:
            parameter.data = data
            parameter.grad = grad


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class TwoOptimizerConstructor(DefaultOptimWrapperConstructor):
    """Gives `model.alignment` to `domain_optimizer`, whose settings override `optimizer`'s."""

    def __call__(self, model: Any) -> OptimWrapper:
        model = model.module if is_model_wrapper(model) else model
        cfg = {"type": "TwoOptimizerWrapper", **self.optim_wrapper_cfg}
        overrides = cfg.pop("domain_optimizer", None) or {}
        classifiers = set() if model.alignment is None else set(model.alignment.parameters())
        detector = set(model.parameters()) - classifiers
        cfg["optimizer"] = self._build(model, detector, self.optimizer_cfg)
        if classifiers:
            cfg["domain_optimizer"] = self._build(model, classifiers, self._inherited(overrides) | overrides)
        return OPTIM_WRAPPERS.build(cfg)

    def _inherited(self, overrides: dict) -> dict:
        """The detector's settings that the classifiers' type of optimiser takes too."""
        kind = overrides.get("type", self.optimizer_cfg["type"])
        if kind == self.optimizer_cfg["type"]:
            return dict(self.optimizer_cfg)
        accepted = inspect.signature(OPTIMIZERS.get(kind) or Optimizer).parameters
        return {key: value for key, value in self.optimizer_cfg.items() if key in accepted}

    def _build(self, model: nn.Module, own: set[nn.Parameter], cfg: dict) -> Optimizer:
        self.base_lr, self.base_wd = cfg["lr"], cfg.get("weight_decay")
        singles: list[dict] = []
        self.add_params(singles, model)
        merged = defaultdict(list)  # a fused optimiser makes one call a group
        for settings in singles:
            (parameter,) = settings.pop("params")
            if parameter in own and parameter.requires_grad:
                own.remove(parameter)  # a weight that layers share comes up again
                merged[tuple(sorted(settings.items()))].append(parameter)
        return OPTIMIZERS.build({**cfg, "params": [dict(key, params=group) for key, group in merged.items()]})
