"""A finished detector as the labeller."""

from collections.abc import Mapping, Sequence

import numpy as np

from mmda.committee.files import build_finder
from mmda.errors import InputError
from mmda.formats import Detections
from mmda.formats.classes import labels_in
from mmda.formats.problems import listed
from mmda.labellers.base import LABELLERS
from mmda.runs.stored_detector import read_stored


@LABELLERS.register_module()
class DetectorLabeller:
    """`model` is anything that `mmda predict` takes. Its classes are matched by name, after `aliases`."""

    def __init__(
        self, *, classes: Sequence[str], model: str, aliases: Mapping[str, str] | None = None, precision: str = "auto"
    ) -> None:
        stored = read_stored(model, asked_for=[*classes, *(aliases or ())])
        labels = labels_in(classes, stored.classes or (), aliases or {})
        if max(labels, default=-1) < 0:
            raise InputError(f"The labeller {model} has none of the classes {listed(classes)}. Give it aliases.")
        self.predictor = build_finder(stored, precision=precision, labels=labels)

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        return [self.predictor.look(image) for image in images]
