"""`export`: a model as one ONNX file, or as the files of its home library."""

import os
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mmda.compat  # noqa: F401

from mmda.committee.files import stored_members, stored_power
from mmda.errors import InputError
from mmda.exporting.native.mmdet import mmdet_files
from mmda.exporting.native.transformers import transformers_files
from mmda.formats import read_images
from mmda.formats.files import StrPath, absolute, write_atomically
from mmda.inference.predictor import tiling_of
from mmda.inference.thresholds import Thresholds, class_thresholds, lowest_scores
from mmda.models import BatchedFasterRCNN, OneStageDetector, TransformersDetector
from mmda.models.weights.hub import WEIGHTS, is_hub_name
from mmda.models.weights.transformers_files import CONFIG, PROCESSOR
from mmda.runs.stored_detector import build_stored, read_stored

_EXTRA = ("onnx", "onnxscript", "onnxruntime")


def export(
    model: StrPath,
    out: StrPath | None = None,
    *,
    format: str = "onnx",
    min_score: float | None = None,
    thresholds: Thresholds = None,
    int8: bool = False,
    images: StrPath | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write `out`: a file for the format onnx, and a folder for native. By default it lies beside the model.

    `min_score` and `thresholds` are as for `Detector`. `int8` is calibrated on `images`: target photos or a video.
    """
    model, out = os.fspath(model), None if out is None else Path(out).expanduser()
    if int8 != (images is not None) or (int8 and format != "onnx"):
        raise InputError("--int8 and --images go together, and are for ONNX.")
    if format == "onnx":
        return _write_onnx(model, out, min_score, thresholds, images, overwrite)
    if format != "native":
        raise InputError(f"format is {format!r}. Use onnx or native.")
    if thresholds:
        raise InputError(
            "MMDetection and transformers have no place for --thresholds by class. "
            "Export to ONNX, or filter the boxes in your own program."
        )
    return _write_native(model, out, min_score, overwrite)


def _write_onnx(
    model: str, out: Path | None, min_score: float | None, given: Thresholds, images: StrPath | None, overwrite: bool
) -> dict[str, Any]:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise InputError(f"ONNX export needs {' and '.join(missing)}: install mmda with its [export] extra.")
    from mmda.exporting.onnx.committee import committee_model
    from mmda.exporting.onnx.graph import onnx_model
    from mmda.exporting.onnx.thresholds import with_thresholds

    stored = read_stored(model)
    if images is not None and stored.committee:
        raise InputError(f"{model} is a committee, whose time goes to transformers. Give --int8 its student.pth.")
    calibration = None if images is None else read_images(images)
    default = _named_after(model, "_int8.onnx" if calibration else ".onnx")
    path = out or default
    if path.is_dir():
        path /= default.name
    _refuse_taken([path], model, overwrite)
    classes = stored.classes or []
    thresholds = class_thresholds(given, model, classes, bool(stored.committee))
    others, lowest = lowest_scores(stored, min_score, thresholds) if thresholds else (None, min_score)
    result: dict[str, Any] = {"onnx": str(path), "classes": stored.classes, "thresholds": thresholds}
    if stored.committee:
        graph = committee_model(stored_members(stored, lowest), stored_power(stored), classes, lowest)
    else:
        detector, _ = build_stored(stored, lowest)
        graph = onnx_model(detector, classes)
        if calibration:
            from mmda.exporting.onnx.int8 import in_8_bits

            graph, found = in_8_bits(graph, calibration, tiling_of(detector), classes)
            result["int8"] = found | {"left_out": calibration.left_out}
    write_atomically(path, graph if others is None else with_thresholds(graph, classes, thresholds, others))
    return result


def _write_native(model: str, out: Path | None, min_score: float | None, overwrite: bool) -> dict[str, Any]:
    stored = read_stored(model)
    detector, classes = build_stored(stored, min_score)
    if stored.committee:
        print(f"{model} is a committee, which no library runs. Its student is exported.", file=sys.stderr)
    folder = out or _named_after(model, "_native")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and --format native writes a folder. Choose another --out.")
    # Not their subclasses, whose changes the library would lack.
    if type(detector) in (BatchedFasterRCNN, OneStageDetector):
        library, files = "mmdet", mmdet_files(detector, stored.spec() or {}, classes)
    elif type(detector) is TransformersDetector:
        if min_score is not None:
            raise InputError(
                "A transformers folder has no place for --min-score. "
                "Give it to post_process_object_detection as threshold."
            )
        library, files = "transformers", transformers_files(detector, classes)
    else:
        raise InputError(f"A {type(detector).__name__} has no home library that mmda knows.")
    _refuse_taken([folder / name for name in files], model, overwrite)
    for name, content in files.items():
        write_atomically(folder / name, content)
    return {"native": str(folder), "library": library, "files": list(files), "classes": classes}


def _named_after(model: str, ending: str) -> Path:
    """Beside a file or a folder. A model from the hub gets its name, in the working folder."""
    if is_hub_name(model):
        return Path(model.partition("@")[0].rpartition("/")[2] + ending)
    path = Path(model).expanduser()
    if path.name in ("", ".."):
        path = absolute(path)
    return path.parent / f"{path.name if path.is_dir() else path.stem}{ending}"


def _refuse_taken(paths: Iterable[Path], model: str, overwrite: bool) -> None:
    source = Path(model).expanduser()
    own = [path for path in (source, source / CONFIG, source / PROCESSOR, source / WEIGHTS) if path.is_file()]
    for path in filter(Path.exists, paths):
        if any(map(path.samefile, own)):
            raise InputError(f"{path} already exists, and is the model that is being exported. Choose another --out.")
        if path.is_dir():
            raise InputError(f"{path} already exists, and is a folder. Choose another --out.")
        if not overwrite:
            raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite.")
