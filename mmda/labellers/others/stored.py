"""A model that `mmda predict` takes."""

import hashlib
from collections.abc import Sequence

from mmda import __version__
from mmda.committee.files import build_finder
from mmda.committee.members import Piece
from mmda.formats import Detections
from mmda.inference.predictor import Predictor
from mmda.labellers.others.base import Other
from mmda.labellers.others.look_cache import LookCache
from mmda.models.detectors.open_vocabulary import OpenVocabularyDetector
from mmda.models.precision import choose_precision, default_device
from mmda.runs.stored_detector import read_stored


class StoredModel(Other):
    def __init__(self, name: str, asked_for: Sequence[str], precision: str, config: str | None = None) -> None:
        stored = read_stored(name, config, asked_for)
        self.finder, self.classes = build_finder(stored, precision=precision), list(stored.classes or ())
        self.cache = None
        if isinstance(self.finder, Predictor):  # one committee cannot sit in another
            detector = self.finder.detector
            self.sure_score, self.is_asked = detector.sure_score, isinstance(detector, OpenVocabularyDetector)
            self.stored, device = stored, default_device()
            recipe = (__version__, stored.spec(), choose_precision(precision, device), device.type)
            digest = hashlib.sha256(ascii(recipe).encode())
            for _, tensor in sorted(stored.state.items()):
                digest.update(tensor.float().contiguous().numpy().reshape(-1).data)
            self.cache = LookCache(self.finder.look, digest.digest())

    def look(self, piece: Piece) -> Detections:
        return (self.cache or self.finder.look)(piece.pixels)
