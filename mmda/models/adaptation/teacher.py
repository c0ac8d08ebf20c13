"""The teacher: a running average of the student (Tarvainen and Valpola, 2017)."""

import torch
from mmdet.registry import MODELS
from torch import nn

from mmda.models.detectors.base import Detector


@MODELS.register_module()
class MeanTeacher(nn.Module):
    """Averages weights and buffers, matched by name, over about the last `window` of the run."""

    def __init__(self, *, detector: Detector, window: float) -> None:
        super().__init__()
        self.detector = detector.requires_grad_(False)
        self.window = window
        self.train(False)

    def train(self, mode: bool = True) -> "MeanTeacher":
        super().train(False)
        self.detector.requires_grad_(False)  # a ResNet's train() unfreezes its banks
        return self

    @torch.no_grad()
    def follow(self, student: nn.Module, step: int, steps: int) -> None:
        """After `step`, counted from 0. Early on the window is shorter, so that the random start fades."""
        rate = 1 / max(min(self.window * steps, 1 + step / 10), 1)
        theirs = student.state_dict()
        # Once each: a weight that layers share has several names.
        named = (*self.detector.named_parameters(), *self.detector.named_buffers())
        own = {name: tensor for name, tensor in named if name in theirs}
        averaged = [name for name, tensor in own.items() if tensor.is_floating_point()]
        torch._foreach_lerp_([own[name] for name in averaged], [theirs[name] for name in averaged], rate)
        counters = [name for name in own if not own[name].is_floating_point()]
        if counters:
            torch._foreach_copy_([own[name] for name in counters], [theirs[name] for name in counters])
