"""`mmcv.ops` imports the compiled `mmcv._ext`, which mmcv-lite lacks. Serve it from torchvision."""

import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import torch
import torchvision
from torch import Tensor

from mmda.errors import MmdaError


class _Extension(ModuleType):
    """The calls that Faster R-CNN and the one-stage heads make, under mmcv's signatures."""

    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        if offset:
            boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
        return torchvision.ops.nms(boxes.float(), scores.float(), iou_threshold)

    @staticmethod
    def roi_align_forward(features: Tensor, rois: Tensor, out: Tensor, *argmax: Tensor, **op: Any) -> None:
        if op["pool_mode"] != 1:
            _refuse("roi_align with max pooling")
        size = (op["aligned_height"], op["aligned_width"])
        out.copy_(
            torchvision.ops.roi_align(features, rois, size, op["spatial_scale"], op["sampling_ratio"], op["aligned"])
        )

    @staticmethod
    def roi_align_backward(grad: Tensor, rois: Tensor, *buffers: Tensor, **op: Any) -> None:
        out = buffers[-1]
        geometry = (op["spatial_scale"], op["aligned_height"], op["aligned_width"], *out.shape)
        out.copy_(torch.ops.torchvision._roi_align_backward(grad, rois, *geometry, op["sampling_ratio"], op["aligned"]))

    @staticmethod
    def sigmoid_focal_loss_forward(logits: Tensor, labels: Tensor, weight: Tensor, out: Tensor, **op: float) -> None:
        out.copy_(_focal_loss(logits, labels, weight, **op))

    @staticmethod
    def sigmoid_focal_loss_backward(logits: Tensor, labels: Tensor, weight: Tensor, out: Tensor, **op: float) -> None:
        with torch.enable_grad():
            logits = logits.detach().requires_grad_()
            out.copy_(torch.autograd.grad(_focal_loss(logits, labels, weight, **op).sum(), logits)[0])

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *args, **kwargs: _refuse(name)


def _focal_loss(logits: Tensor, labels: Tensor, weight: Tensor, gamma: float, alpha: float) -> Tensor:
    """MMDetection's `FocalLoss` calls this op on a GPU only. A label past the last class is background."""
    if weight.numel():
        _refuse("sigmoid_focal_loss with class weights")
    wanted = labels[:, None] == torch.arange(logits.shape[1], device=logits.device)
    return torchvision.ops.sigmoid_focal_loss(logits, wanted.to(logits.dtype), alpha, gamma)


class MissingOp(MmdaError, NotImplementedError):
    """So that a command prints it as one message."""


def _refuse(op: str) -> NoReturn:
    raise MissingOp(f"mmcv-lite has no op {op!r}. Install full mmcv (mmcv==2.1.0) to use it.")


def provide_mmcv_ops() -> None:
    name = "mmcv._ext"
    if importlib.util.find_spec(name) is None:
        sys.modules[name] = _Extension(name)
        sys.modules[name].__spec__ = importlib.machinery.ModuleSpec(name, None)
