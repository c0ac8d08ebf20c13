"""A detector as one ONNX graph: an image of any size in, boxes in its pixels out."""

import io
import json
import warnings
from collections.abc import Sequence

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.models import BatchedFasterRCNN
from mmda.models.layers.residual import fold_norms
from mmda.structures import ImageBatch, Pyramid

OPSET = 17
OUTPUTS = ("boxes", "scores", "labels")


class _ImageToBoxes(nn.Module):
    """`Predictor`'s steps in tensor ops, so that a trace keeps them open to any size."""

    def __init__(self, detector: BatchedFasterRCNN) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        preprocessor = self.detector.data_preprocessor
        resize, divisor = preprocessor.resize, preprocessor.pad_size_divisor
        original = torch._shape_as_tensor(image)[:2].double()
        factor = torch.minimum(resize.long_side / original.max(), resize.short_side / original.min())
        if not resize.enlarge:
            factor = torch.minimum(factor, torch.ones_like(factor))
        size = (original * factor + 0.5).long().clamp(min=1)
        sides: list = [size[0], size[1]]  # tensors, where torch declares ints
        pixels = F.interpolate(image.permute(2, 0, 1)[None].float(), sides, mode="bilinear").round()
        padding = (size + divisor - 1) // divisor * divisor - size
        pixels = F.pad(pixels, [0, padding[1], 0, padding[0]])  # type: ignore[list-item]
        found = self.detector.predict(ImageBatch(pixels.permute(0, 2, 3, 1), size[None]))
        boxes = found.boxes[0] * (original / size).float().flip(0).repeat(2)
        kept = found.valid[0] & (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])
        return boxes[kept], found.scores[0][kept], found.labels[0][kept]


def _roi_align_op(pyramid: Pyramid, boxes: Tensor, levels: Tensor, bins: int, samples: int, step: int = 1) -> Tensor:
    """`roi_align` for one image, by the op that ONNX has."""
    pooled, order = [], []
    for level, (features, stride) in enumerate(zip(pyramid.maps, pyramid.strides, strict=True)):
        (own,) = torch.where(levels[0] == level)
        rois = F.pad(boxes[0][own], (1, 0))
        pooled.append(torchvision.ops.roi_align(features, rois, bins, 1 / stride, samples, aligned=True))
        order.append(own)
    return torch.cat(pooled)[torch.cat(order).argsort()][..., ::step, ::step]


def onnx_model(detector: BatchedFasterRCNN, classes: Sequence[str]) -> bytes:
    """Takes `detector` over. The class names are in the metadata, as a JSON list."""
    try:
        import onnx
    except ImportError as error:
        raise InputError("Export needs the onnx package: install mmda with its [export] extra.") from error
    fold_norms(detector.eval().requires_grad_(False))
    detector.roi_head.pool = _roi_align_op
    stream = io.BytesIO()
    # The tracing exporter: it keeps sizes that depend on the image open, and takes seconds.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _ImageToBoxes(detector).eval(),
            (torch.zeros(8, 400, 3, dtype=torch.uint8),),
            stream,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=["image"],
            output_names=list(OUTPUTS),
            dynamic_axes={"image": {0: "height", 1: "width"}, **{name: {0: "found"} for name in OUTPUTS}},
        )
    model = onnx.load_from_string(stream.getvalue())
    onnx.helper.set_model_props(model, {"classes": json.dumps(list(classes))})
    return model.SerializeToString()
