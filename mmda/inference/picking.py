"""Which images are most worth labelling: those that a model is unsure of, and that are unlike each other."""

import cv2
import numpy as np

from mmda.formats import Detections
from mmda.inference.finder import Finder, mirrored
from mmda.scoring.label_free import doubt

SKETCH = 8  # cells a side
FLOOR = 0.1  # of the mean doubt. A model that is blind in an image has no doubt there, and may need it most


class Scout(Finder):
    """A committee's student, which is far faster. Any other model stays as it is."""

    def __init__(self, finder: Finder) -> None:
        self.finder, self.tiling, self.min_score = finder, finder.tiling, finder.min_score

    def look(self, image: np.ndarray) -> Detections:
        return (self.finder.scout or self.finder.look)(image)


def usefulness(finder: Finder, image: np.ndarray) -> tuple[float, np.ndarray]:
    """What the model sees in the image and cannot confirm in its mirror image, and a small picture of it."""
    sketch = cv2.resize(image, (SKETCH, SKETCH), interpolation=cv2.INTER_AREA)
    return doubt((finder(image), mirrored(finder, image))), sketch.ravel().astype(np.float32)


def choose(doubts: np.ndarray, sketches: np.ndarray, count: int) -> list[int]:
    """In turn, the image with the most doubt times distance from the nearest one that is chosen."""
    weights = doubts + FLOOR * doubts.mean() + 1e-6
    picks, distances = [int(weights.argmax())], np.full(len(doubts), np.inf)
    while len(picks) < min(count, len(doubts)):
        distances = np.minimum(distances, np.linalg.norm(sketches - sketches[picks[-1]], axis=1))
        distances[picks[-1]] = -1
        picks.append(int((weights * distances).argmax()))
    return picks
