"""A fixed model's boxes, kept between runs: a second seed or a longer run would only find them again."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mmda.cache_dir import cache_dir
from mmda.formats import Detections
from mmda.formats.files import write_atomically

ENTRIES = 10_000  # of up to 28 kB


class LookCache:
    """`recipe` covers all that the boxes depend on, besides the pixels."""

    def __init__(self, look: Callable[[np.ndarray], Detections], recipe: bytes) -> None:
        self.look, self.recipe, self.folder = look, recipe, cache_dir() / "boxes"
        self.room = ENTRIES
        with suppress(OSError):  # without a cache, looking is only slower
            entries = sorted(os.scandir(self.folder), key=lambda entry: -entry.stat().st_mtime)
            self.room -= len(entries[: ENTRIES // 2])
            for entry in entries[ENTRIES // 2 :]:
                os.unlink(entry)

    def __call__(self, image: np.ndarray) -> Detections:
        path = (
            self.folder / hashlib.sha256(self.recipe + ascii(image.shape).encode() + image.tobytes()).hexdigest()[:32]
        )
        try:
            rows = np.fromfile(path).reshape(-1, 6)
        except (OSError, ValueError):
            found = self.look(image)
            rows = np.column_stack([found.boxes, found.scores, found.labels]).astype(np.float64)
            self.room -= 1
            with suppress(OSError):
                if self.room >= 0:
                    write_atomically(path, rows.tobytes())
        return Detections(rows[:, :4], rows[:, 4].astype(np.float32), rows[:, 5].astype(np.int64))
