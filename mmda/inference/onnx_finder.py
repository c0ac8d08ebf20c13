"""An exported ONNX file at work, with the tiling that its metadata describes."""

import json
import os
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from mmda.errors import InputError
from mmda.formats import Detections
from mmda.inference.finder import Finder, relabelled
from mmda.tiling import Tiling
from mmda.tiling.seams import chosen

OUTPUTS = ("boxes", "scores", "labels")
SCOUT = "student/"  # in a committee's graph, the prefix of the student's own outputs
UNFILTERED = "unfiltered/"  # in a graph with thresholds by class, that of the outputs before those


class OnnxFinder(Finder):
    """It leaves the file's `thresholds` to its caller, who applies them once the tiles are joined."""

    def __init__(self, path: str, min_score: float | None, precision: str) -> None:
        if not (find_spec("onnxruntime") and find_spec("onnx")):
            raise InputError("An ONNX file needs onnx and onnxruntime: install mmda with its [export] extra.")
        if precision not in ("auto", "float32"):
            raise InputError(f"An ONNX file runs in the precision that it was written in, not in {precision}.")
        self.path = os.path.expanduser(path)
        try:
            self.session = open_session(self.path)
            about = {key: json.loads(text) for key, text in self.session.get_modelmeta().custom_metadata_map.items()}
            self.classes: list[str] = about["classes"]
            self.tiling = Tiling(**about["tiling"]) if "tiling" in about else None
        except Exception as error:  # the runtime's errors share no base class
            raise InputError(f"{path} is not an ONNX file that mmda export wrote ({type(error).__name__}).") from error
        own = about.get("min_score", 0.0)
        self.lowest: float = about.get(UNFILTERED + "min_score", own)
        self.min_score, self.labels = own if min_score is None else min_score, np.arange(len(self.classes))
        self.check_reaches(self.min_score)
        self.thresholds: dict[str, float] = about.get("thresholds", {})
        self.prefix = UNFILTERED if self.thresholds else ""
        if self.thresholds:
            self.session = self._cut_at(UNFILTERED)
        self.is_committee = bool(about.get("members"))
        if self.is_committee:
            self.scout = lambda image: _run(self.student, image, SCOUT)

    def check_reaches(self, score: float) -> None:
        if not self.lowest <= score <= 1:
            raise InputError(
                f"{self.path} was exported with a lowest score of {self.lowest:g}, so it needs one from there to 1, "
                f"not {score}."
            )

    @cached_property
    def student(self) -> Any:
        return self._cut_at(SCOUT)

    def _cut_at(self, prefix: str) -> Any:
        import onnx

        graph = onnx.utils.Extractor(onnx.load(self.path)).extract_model(["image"], [prefix + name for name in OUTPUTS])
        return open_session(graph.SerializeToString())

    def look(self, image: np.ndarray) -> Detections:
        found = _run(self.session, image, self.prefix)
        return relabelled(chosen(found, found.scores >= np.float32(self.min_score)), self.labels)


def open_session(graph: str | bytes) -> Any:
    import onnxruntime
    import torch

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 4  # an error is raised, and need not be printed too
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _run(session: Any, image: np.ndarray, prefix: str) -> Detections:
    found = Detections(*session.run([prefix + name for name in OUTPUTS], {"image": np.ascontiguousarray(image)}))
    return chosen(found, found.scores >= 0)
