"""Any other detector that transformers has, through its own pipelines. It labels, but no model file can hold it."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from mmda.committee.members import Piece
from mmda.errors import InputError
from mmda.formats import Detections
from mmda.labellers.others.base import Other
from mmda.models.precision import default_device
from mmda.models.weights.hub import is_hub_name, locate
from mmda.models.weights.transformers_files import model_type_of, quiet_library

MIN_SCORE = 0.02


class LibraryModel(Other):
    """An open-vocabulary one is asked for the user's `classes` alone, as its pipeline runs once for each."""

    def __init__(self, name: str, classes: Sequence[str]) -> None:
        from transformers import pipeline
        from transformers.models.auto import modeling_auto as kinds

        model_type = model_type_of(path := os.path.expanduser(name))
        asked = model_type in kinds.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES
        if not asked and model_type not in kinds.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
            raise InputError(f"{name} is a {model_type!r} model, which is not a detector.")
        model, revision = locate(name) if is_hub_name(name) else (path, None)
        task: Any = "zero-shot-object-detection" if asked else "object-detection"
        try:
            with quiet_library():
                self.pipeline = pipeline(
                    task, model, revision=revision, device=default_device(), trust_remote_code=False
                )
        except Exception as error:  # the library has no one type for a bad folder or a failed download
            raise InputError(f"transformers cannot load {name}: {error}") from error
        self.classes = list(dict.fromkeys(classes if asked else self.pipeline.model.config.id2label.values()))
        self.is_asked, self.sure_score = asked, 0.3 if asked else 0.5
        self.settings = {"threshold": MIN_SCORE} | ({"candidate_labels": self.classes} if asked else {})

    def look(self, piece: Piece) -> Detections:
        with quiet_library():
            found = self.pipeline(Image.fromarray(piece.pixels), **self.settings)
        boxes = np.array([[own["box"][key] for key in ("xmin", "ymin", "xmax", "ymax")] for own in found], float)
        labels = np.array([self.classes.index(own["label"]) for own in found], int)
        return Detections(boxes.reshape(-1, 4), np.array([own["score"] for own in found]), labels)
