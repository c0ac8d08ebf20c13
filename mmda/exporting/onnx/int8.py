"""A finished graph with its large layers in 8 bits, and what that does to its boxes and its speed."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static

from mmda.datasets.parts import central_pixels, spread
from mmda.errors import InputError
from mmda.exporting.onnx.tracing import quiet
from mmda.formats import Detections, ImageRecord, LabelSet
from mmda.inference.onnx_finder import OUTPUTS, open_session
from mmda.scoring import score_detections
from mmda.tiling import Tiling

IMAGES = 32  # half to calibrate on, and half to compare on
LAYERS = ("Conv", "Gemm")
FEWEST_CHANNELS = 32  # a narrower layer, such as a depthwise one, stays in float32
SURE_SHARE = 0.5  # of the best score, for a float32 box to count as an object
AGREEMENT = 90  # AP50


def in_8_bits(finished: bytes, images: LabelSet, tiling: Tiling, classes: Sequence[str]) -> tuple[bytes, dict]:
    windows = [central_pixels(record, tiling) for record in spread(images.images, IMAGES)]
    graph = _quantised(finished, windows[::2])
    checked = windows[1::2] or windows
    (expected, before), (found, after) = (_run(own, checked) for own in (finished, graph))
    agreement = _agreement(expected, found, classes)
    if agreement is None:
        raise InputError(f"The model finds nothing in {images.path}, so --int8 cannot be calibrated or checked on it.")
    if agreement < AGREEMENT:
        raise InputError(
            f"In 8 bits this model finds other boxes: {agreement:.0f} AP50 against its float32 ones, and it needs "
            f"{AGREEMENT}. Export it without --int8."
        )
    return graph, {"agreement": agreement, "speed": before / after, "images": len(windows)}


def _quantised(finished: bytes, windows: Sequence[np.ndarray]) -> bytes:
    model = onnx.load_from_string(finished)
    about = {entry.key: entry.value for entry in model.metadata_props}
    wide = {own.name for own in model.graph.initializer if own.dims[1:] and min(own.dims[:2]) >= FEWEST_CHANNELS}
    layers = [node.name for node in model.graph.node if node.op_type in LAYERS and node.input[1] in wide]
    if not layers:
        raise InputError("This model has no convolution that is wide enough to gain from --int8.")
    feeds = iter({"image": own} for own in windows)
    reader: Any = SimpleNamespace(get_next=lambda: next(feeds, None))
    with tempfile.TemporaryDirectory() as folder, quiet():
        path = Path(folder, "model.onnx")
        quantize_static(
            model,
            path,
            reader,
            op_types_to_quantize=list(LAYERS),
            nodes_to_quantize=layers,
            per_channel=True,
            reduce_range=True,  # without VNNI instructions, sums of full 8-bit weights overflow
            activation_type=QuantType.QUInt8,
        )
        model = onnx.load(path)
    onnx.helper.set_model_props(model, about)  # the quantiser's own entries are no JSON
    return model.SerializeToString()


def _run(graph: bytes, windows: Sequence[np.ndarray]) -> tuple[list[Detections], float]:
    session = open_session(graph)
    session.run(None, {"image": windows[0]})
    started = time.perf_counter()
    found = [Detections(*session.run(list(OUTPUTS), {"image": own})) for own in windows]
    return found, time.perf_counter() - started


def _agreement(expected: Sequence[Detections], found: Sequence[Detections], classes: Sequence[str]) -> float | None:
    """AP50, with the surer of the `expected` boxes as objects, and the others as regions to ignore."""
    sure = SURE_SHARE * max(own.scores.max(initial=0) for own in expected)
    truth = [ImageRecord("", "", 0, 0, own.boxes.astype(float), own.labels, own.scores < sure) for own in expected]
    return score_detections(LabelSet("", list(classes), truth), found)["AP50"]
