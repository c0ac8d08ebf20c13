"""A committee of labellers at work on a target, whose scale is not known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from mmda.committee.members import Member, Piece, decide
from mmda.datasets.image_cache import load_record
from mmda.datasets.parts import spread
from mmda.formats import Detections, ImageRecord
from mmda.tiling import Tiling, Window, tiled
from mmda.tiling.seams import chosen
from mmda.tiling.search import NOISE, evidence

SAMPLE = 16  # target images, to weigh the members and to find the zoom
ZOOMS = (1, 2, 4)
ZOOM_COST = 1.5  # a zoom must show this power of itself times as much, as it takes many more windows
SURE = 0.5
MOST_UNSURE = 50  # boxes in a window, or as many as there are sure ones


def sample_pieces(records: Sequence[ImageRecord], tiling: Tiling, zoom: int = 1) -> Iterator[Piece]:
    for record in spread(list(records), SAMPLE):
        window = _closer(tiling, zoom).central_window((record.width, record.height))
        yield _piece(load_record(record), record.path, window, zoom)


def find_zoom(lead: Member, records: Sequence[ImageRecord], tiling: Tiling) -> int:
    """How many times to enlarge the target, if its objects have far fewer pixels than the source's."""
    sample, totals = spread(list(records), SAMPLE), np.zeros(len(ZOOMS))
    for number, record in enumerate(sample):
        window = replace(tiling, span=np.inf).central_window((record.width, record.height))
        pixels, corner = window.of(load_record(record)), np.array([number % 2, number // 2 % 2])
        # Each zoom sees a smaller part, at one of the corners in turn, and is scaled up to the window by its area.
        for place, zoom in enumerate(ZOOMS):
            size = -(-np.array(window.size()) // zoom)
            start = (window.size() - size) * corner if zoom < 4 else (window.size() - size) * (1 + corner) // 3
            part = Window(*start.tolist(), *(start + size).tolist())
            found = _look([lead], pixels, record.path, zoom, part)
            # Faint boxes come at one rate a look whatever the zoom, so they would always favour the highest.
            totals[place] += (evidence(chosen(found, found.scores >= SURE)) - NOISE * (zoom > 1)) * zoom**2
    # The floor keeps a few chance boxes from deciding, where next to nothing is found.
    return ZOOMS[int(np.argmax(np.maximum(totals, len(sample) / 2) / np.array(ZOOMS) ** ZOOM_COST))]


class Labelling:
    """`looks` counts the windows that the committee has seen, which is what takes the time."""

    def __init__(self, members: Sequence[Member], tiling: Tiling, zoom: int, min_score: float) -> None:
        self.members, self.tiling, self.zoom, self.min_score = members, _closer(tiling, zoom), zoom, min_score
        self.looks = 0

    def __call__(self, record: ImageRecord) -> Detections:
        image = load_record(record)

        def look(window: Window) -> Detections:
            self.looks += 1
            found = _look(self.members, image, record.path, self.zoom, window)
            # A labeller that is lost gives a carpet of unsure boxes, and a step compares every pair of them.
            sure = int(np.count_nonzero(found.scores >= SURE))
            return chosen(found, np.flatnonzero(found.scores >= self.min_score)[: sure + max(sure, MOST_UNSURE)])

        scout = partial(_look, self.members[:1], image, record.path, self.zoom) if self.members[1:] else None
        return tiled(look, (record.width, record.height), self.tiling, scout)


def _closer(tiling: Tiling, zoom: int) -> Tiling:
    """For images that are enlarged `zoom` times."""
    if zoom == 1:
        return tiling
    tile = [max(side // zoom, 1) for side in tiling.tile]
    return Tiling(tile, tiling.span * zoom, 0, tiling.object_size and tiling.object_size / zoom)


def _piece(image: np.ndarray, path: str, window: Window, zoom: int) -> Piece:
    pixels = window.of(image)
    return Piece(pixels if zoom == 1 else cv2.resize(pixels, None, fx=zoom, fy=zoom), path, window)


def _look(members: Sequence[Member], image: np.ndarray, path: str, zoom: int, window: Window) -> Detections:
    piece = _piece(image, path, window, zoom)
    found = decide(members, piece) if members[1:] else members[0].look(piece)
    assert found is not None
    return Detections(found.boxes / zoom, found.scores, found.labels)
