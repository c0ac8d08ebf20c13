"""Running torch's exporter."""

import logging
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from onnxscript import opset18
from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass
from torch import nn

from mmda.structures import EMPTY

OPSET = 18  # the first whose Resize can antialias
op: Any = opset18  # it takes Python constants too, which its annotations leave out


def trace(
    module: nn.Module,
    inputs: Mapping[str, Any],
    open_axes: Sequence[Any],
    outputs: Sequence[str],
    names: Sequence[str] = (),
) -> onnx.ModelProto:
    """`open_axes` has, for each input, a tuple of the axes that take any length.

    An input that is a list of tensors has a list of those, and then `names` names every tensor.
    """
    shapes = _dynamic(list(open_axes))
    with quiet():
        # Traced here: after a failure, the ONNX exporter would spend minutes on other ways.
        program = torch.export.export(module.eval(), tuple(inputs.values()), dynamic_shapes=shapes, strict=False)
        exported: Any = torch.onnx.export(
            program,
            dynamo=True,
            opset_version=OPSET,
            input_names=list(names or inputs),
            output_names=list(outputs),
            custom_translation_table={
                torch.ops.mmda.best_survivors.default: _best_survivors,
                torch.ops.aten._is_all_true.default: _all_true,
                torch.ops.aten.gelu.default: _gelu,
            },
            verbose=False,
        )
    ClearMetadataAndDocStringPass()(exported.model)  # stack traces, with this machine's paths
    return exported.model_proto


def _dynamic(axes: Any) -> Any:
    return (
        list(map(_dynamic, axes)) if isinstance(axes, list) else dict.fromkeys(axes, torch.export.Dim.DYNAMIC) or None
    )


def _best_survivors(boxes: Any, scores: Any, threshold: float, wanted: int) -> Any:
    """`nms.best_survivors` for one image. ONNX's op takes the groups as its batch."""
    boxes, scores = op.Squeeze(boxes, [0]), op.Transpose(scores, perm=[1, 0, 2])
    chosen = op.NonMaxSuppression(boxes, scores, [wanted], [threshold], [EMPTY / 2])
    ones = op.Expand(1.0, op.Shape(chosen, end=1))
    kept = op.ScatterND(op.Expand(0.0, op.Shape(scores)), chosen, ones)
    return op.Cast(op.Transpose(kept, perm=[1, 0, 2]), to=onnx.TensorProto.BOOL)


def _all_true(flags: Any) -> Any:
    """transformers' deformable attention asserts with this op, which the exporter lacks."""
    return op.Cast(op.ReduceMin(op.Cast(flags, to=onnx.TensorProto.INT32), keepdims=0), to=onnx.TensorProto.BOOL)


def _gelu(values: Any, approximate: str = "none") -> Any:
    """In the order that ONNX Runtime fuses into one pass."""
    if approximate == "none":
        gate = op.Erf(op.Div(values, math.sqrt(2)))
    else:
        gate = op.Tanh(op.Mul(op.Add(values, op.Mul(op.Pow(values, 3.0), 0.044715)), math.sqrt(2 / math.pi)))
    return op.Mul(op.Mul(values, op.Add(gate, 1.0)), 0.5)


@contextmanager
def quiet() -> Iterator[None]:
    """The exporter's remarks are about its own workings. The trial says whether the graph is right."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
