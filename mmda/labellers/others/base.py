"""What an audition and a vote need of a labeller."""

from abc import ABC, abstractmethod

from mmda.committee.members import Piece
from mmda.formats import Detections, ImageRecord
from mmda.runs.stored_detector import StoredDetector


class Other(ABC):
    classes: list[str]
    stored: StoredDetector | None = None  # if a model file can hold it
    is_asked = False  # whether it takes any words for classes, so that having a class's name means nothing
    sure_score = 0.5  # above it a box is taken to be right, where no labels can tell

    @abstractmethod
    def look(self, piece: Piece) -> Detections | None:
        """In the piece's pixels. None for an image that it does not cover."""

    def covers(self, record: ImageRecord, stream: str) -> bool:
        return True
