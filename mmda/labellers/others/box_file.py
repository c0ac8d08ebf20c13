"""Another program's boxes for the target, and perhaps for the source, in any label format."""

from collections.abc import Mapping

import numpy as np

from mmda.committee.members import Piece
from mmda.datasets.crops import MIN_VISIBLE
from mmda.datasets.domains import DomainSets, read_boxes_for
from mmda.formats import Detections, ImageRecord
from mmda.geometry import paired_coverage
from mmda.labellers.others.base import Other


class BoxFile(Other):
    def __init__(self, files: Mapping[str, str | None], sets: DomainSets, aliases: Mapping[str, str]) -> None:
        read = {stream: read_boxes_for(sets, stream, file, aliases) for stream, file in files.items() if file}
        self.classes = list(dict.fromkeys(name for own in read.values() for name in own.classes))
        self.original_classes = [name for own in read.values() for name in own.original_classes]
        self.streams = set(read)
        self.found: dict[str, Detections] = {}
        for own in read.values():
            labels = np.array([self.classes.index(name) for name in own.classes], int)
            for record in own.images:
                scores = np.ones(len(record.boxes)) if record.scores is None else np.nan_to_num(record.scores, nan=1)
                # In a file of mmda's own, an unsure box has both a score and the mark of a region.
                kept = (record.labels >= 0) & (~record.crowd | (scores < 1))
                self.found[record.path] = Detections(record.boxes[kept], scores[kept], labels[record.labels[kept]])

    def covers(self, record: ImageRecord, stream: str) -> bool:
        return stream in self.streams and record.path in self.found

    def look(self, piece: Piece) -> Detections | None:
        if piece.window is None or (found := self.found.get(piece.path)) is None:
            return None
        window, size = np.array(piece.window), np.tile(piece.window.size(), 2)
        kept = paired_coverage(found.boxes, window) >= MIN_VISIBLE
        boxes = (
            (found.boxes[kept] - np.tile(window[:2], 2)).clip(0, size) / size * np.tile(piece.pixels.shape[1::-1], 2)
        )
        return Detections(boxes, found.scores[kept], found.labels[kept])
