"""`export`: a model file as ONNX."""

import os
from pathlib import Path
from typing import Any

from mmda.errors import InputError
from mmda.formats.files import StrPath, write_atomically
from mmda.inference.onnx_graph import onnx_model
from mmda.runs.stored_detector import read_model


def export(
    model: StrPath, out: StrPath | None = None, *, min_score: float | None = None, overwrite: bool = False
) -> dict[str, Any]:
    """Write `out`, by default the model's path with the ending .onnx."""
    path = Path(model).with_suffix(".onnx") if out is None else Path(out)
    if path.is_dir():
        path /= f"{Path(model).stem}.onnx"
    detector, classes = read_model(os.fspath(model), min_score)
    if path.exists() and (not overwrite or path.samefile(model)):
        raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite.")
    write_atomically(path, onnx_model(detector, classes))
    return {"onnx": str(path), "classes": classes}
