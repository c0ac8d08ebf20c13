"""Tracing the two halves, joining them, and trying the result.

They are traced apart because the resized size is a tensor's value, through which no backbone can be traced.
"""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import onnx
import torch
from mmengine.model import revert_sync_batchnorm

from mmda.errors import InputError
from mmda.exporting.onnx.boxes import CanvasToBoxes
from mmda.exporting.onnx.canvas import ImageToCanvas
from mmda.exporting.onnx.tracing import trace
from mmda.exporting.onnx.trial import Trial
from mmda.inference.onnx_finder import OUTPUTS
from mmda.inference.predictor import tiling_of
from mmda.models import Detector, OneStageDetector, TransformersDetector

_BETWEEN = ("canvas", "size", "original")
_TRACED_SIZE = (608, 928)  # so large that no level has a side of 1, which the tracer would take as fixed


def onnx_model(detector: Detector, classes: Sequence[str]) -> bytes:
    """Takes `detector` over."""
    about = {"classes": list(classes), "tiling": asdict(tiling_of(detector)), "min_score": detector.min_score}
    return finished(tried_graph(detector), about)


def tried_graph(detector: Detector) -> onnx.ModelProto:
    """Takes `detector` over. Its inputs are `image` and `min_score`."""
    detector = revert_sync_batchnorm(detector).eval().requires_grad_(False)
    detector.for_inference(torch.float32)
    detector.set_min_score(0.0)
    trial, second_half = Trial(detector), CanvasToBoxes(detector)
    refusal = f"This {_name(detector)} cannot be exported to ONNX"
    try:
        model = _joined(second_half)
        passes = trial.passes(model.SerializeToString())
    except Exception as error:  # the tracer, the exporter and the runtime share no base class
        reason = textwrap.shorten(str(error.__cause__ or error), 160)
        raise InputError(f"{refusal} ({type(error).__name__}: {reason}). Try --format native.") from error
    if not passes:
        raise InputError(f"{refusal}: its graph gives other boxes than PyTorch. Try --format native.")
    return model


def _name(detector: Detector) -> str:
    if isinstance(detector, TransformersDetector):
        return f"{detector.config.model_type} model"
    return type(detector.bbox_head if isinstance(detector, OneStageDetector) else detector).__name__


def _joined(second_half: CanvasToBoxes) -> onnx.ModelProto:
    preprocessor = second_half.detector.data_preprocessor
    resize, divisor = preprocessor.resize, preprocessor.pad_size_divisor
    image = torch.zeros(*_TRACED_SIZE, 3, dtype=torch.uint8)
    first = trace(ImageToCanvas(resize, divisor), {"image": image}, [(0, 1)], _BETWEEN)
    size = torch.tensor(_TRACED_SIZE if resize.keep_ratio else (resize.short_side, resize.long_side))
    rows, columns = (-(-size // divisor)).tolist()
    between = (torch.zeros(rows, divisor, columns, divisor, 3), size, size.clone())
    inputs = dict(zip(_BETWEEN, between, strict=True), min_score=torch.zeros(()))
    second = trace(second_half, inputs, [(0, 2) if resize.keep_ratio else (), (), (), ()], OUTPUTS)
    first = onnx.compose.add_prefix(first, "resize/", rename_inputs=False)
    del first.graph.value_info[:]  # its names for open lengths mean other lengths in the second half
    return onnx.compose.merge_models(first, second, [(f"resize/{name}", name) for name in _BETWEEN])


def fix_min_score(model: onnx.ModelProto, min_score: float) -> None:
    model.graph.input.pop()
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(min_score, np.float32), "min_score"))


def finished(model: onnx.ModelProto, about: Mapping[str, Any]) -> bytes:
    """With its lowest score fixed, its open lengths named, and each entry of `about` as JSON in the metadata."""
    fix_min_score(model, about["min_score"])
    height, width, _ = model.graph.input[0].type.tensor_type.shape.dim
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[0].dim_param = "found"
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return model.SerializeToString()
