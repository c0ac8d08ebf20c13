"""A folder for transformers' `from_pretrained`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmda.errors import InputError
from mmda.models import BatchPreprocessor, TransformersDetector
from mmda.models.weights.transformers_files import default_processor, quiet_library


def transformers_files(detector: TransformersDetector, classes: Sequence[str]) -> dict[str, bytes]:
    config = detector.config
    processor = _image_processor(detector.data_preprocessor, config.model_type)
    config.id2label, config.label2id = dict(enumerate(classes)), {name: n for n, name in enumerate(classes)}
    with tempfile.TemporaryDirectory() as folder, quiet_library():  # the library clears out files where it saves
        detector.network.save_pretrained(folder)
        processor.save_pretrained(folder)
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


def _image_processor(pixels: BatchPreprocessor, model_type: str) -> Any:
    resize, divisor = pixels.resize, pixels.pad_size_divisor
    pads = divisor > 1 if resize.keep_ratio else resize.long_side % divisor or resize.short_side % divisor
    square = resize.keep_ratio and divisor == resize.long_side == resize.short_side  # one canvas for all
    lacking = {
        "takes BGR pixels": pixels.bgr,
        f"resizes in the style {resize.style}": resize.style != "transformers",
        "never enlarges an image": resize.keep_ratio and not resize.enlarge,
        f"pads images to a multiple of {divisor}": pads and not square,
    }
    if habit := next((habit for habit, found in lacking.items() if found), None):
        raise InputError(f"This {model_type} model {habit}, which its image processor cannot follow. Try ONNX.")
    fitted = {"shortest_edge": resize.short_side, "longest_edge": resize.long_side}
    fixed = {"height": resize.short_side, "width": resize.long_side}
    padded = {"size": {"max_height": divisor, "max_width": divisor}, "do_pad": True, "pad_size": fixed}
    return default_processor(model_type)(
        **(padded if square else {"size": fitted if resize.keep_ratio else fixed}),
        do_normalize=True,  # RT-DETR's does not by default
        # Rounded to the digits that float32 holds.
        image_mean=[float(f"{value / 255:.7g}") for value in pixels.mean.tolist()],
        image_std=[float(f"{value / 255:.7g}") for value in pixels.std.tolist()],
    )
