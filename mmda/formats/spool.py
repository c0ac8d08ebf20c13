"""Boxes that wait on disk, as a video's would fill the memory."""

import pickle
from collections.abc import Iterator
from typing import IO

from mmda.formats.records import Detections, ImageRecord


class Spool:
    """Fill it, then read it any number of times. `file` is a temporary one, that no one else can write to."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.images = self.boxes = 0

    def add(self, record: ImageRecord, found: Detections) -> None:
        self._file.write(pickle.dumps((record, found)))
        self.images += 1
        self.boxes += len(found.scores)

    def __iter__(self) -> Iterator[tuple[ImageRecord, Detections]]:
        self._file.seek(0)
        for _ in range(self.images):
            yield pickle.load(self._file)
