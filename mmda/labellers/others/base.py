"""What an audition and a vote need of a labeller."""

from abc import ABC, abstractmethod

from mmda.committee.members import Piece
from mmda.formats import Detections, ImageRecord
from mmda.runs.stored_detector import StoredDetector


class Other(ABC):
    classes: list[str]
    stored: StoredDetector | None = None  # if a model file can hold it

    @abstractmethod
    def look(self, piece: Piece) -> Detections | None:
        """In the piece's pixels. None for an image that it does not cover."""

    def covers(self, record: ImageRecord, stream: str) -> bool:
        return True
