"""Whatever finds boxes in one look, at work on images of any size."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby

import numpy as np

from mmda.formats import Detections, load_image
from mmda.formats.images.names import split_page, video_of
from mmda.formats.limits import VIDEO_FRAMES
from mmda.formats.video.seeking import frames_at
from mmda.inference.progress_bar import progress_bar
from mmda.tiling import Tiling, Window, tiled

READ_AHEAD = 3


class Finder(ABC):
    """Images are (H, W, 3) uint8 RGB, and boxes are in their pixels, best first."""

    tiling: Tiling | None  # None: every image is seen in one piece
    min_score: float
    scout: Callable[[np.ndarray], Detections] | None = None  # a cheaper look, that chooses the scale of a large image

    @abstractmethod
    def look(self, image: np.ndarray) -> Detections:
        """At the whole image, resized to the model's size."""

    def __call__(self, image: np.ndarray) -> Detections:
        if self.tiling is None:
            return self.look(image)
        scout = self.scout and partial(_in_window, self.scout, image)
        return tiled(partial(_in_window, self.look, image), image.shape[1::-1], self.tiling, scout)

    def over_files(self, paths: Sequence[str], title: str = "Detecting") -> Iterator[Detections]:
        return map(self, decoded(paths, title))


def mirrored(find: Callable[[np.ndarray], Detections], image: np.ndarray) -> Detections:
    """What is found in the mirror image, turned back."""
    found = find(np.ascontiguousarray(image[:, ::-1]))
    found.boxes[:, [0, 2]] = image.shape[1] - found.boxes[:, [2, 0]]
    return found


def _in_window(look: Callable[[np.ndarray], Detections], image: np.ndarray, window: Window) -> Detections:
    return look(window.of(image))


def relabelled(found: Detections, labels: np.ndarray) -> Detections:
    """`labels` gives each class another label, or -1 to drop its boxes."""
    own = labels[found.labels]
    return Detections(found.boxes[own >= 0], found.scores[own >= 0], own[own >= 0])


def decoded(paths: Sequence[str], title: str) -> Iterator[np.ndarray]:
    """Decodes the next files while the caller works. Shows progress under `title`."""
    runs = (_read_ahead(list(own), video) for video, own in groupby(paths, video_of))
    yield from progress_bar(chain.from_iterable(runs), title, total=len(paths))


def _read_ahead(paths: list[str], video: str) -> Iterator[np.ndarray]:
    numbers = [split_page(path)[1] for path in paths]
    if video and len(paths) > VIDEO_FRAMES and numbers == sorted(numbers):  # fewer are kept decoded
        yield from (frame.pixels() for frame in frames_at(video, numbers))
        return
    with ThreadPoolExecutor(READ_AHEAD) as pool:
        ahead: deque[Future] = deque()
        for number in range(len(paths)):
            ahead.extend(pool.submit(load_image, path) for path in paths[number + len(ahead) : number + READ_AHEAD])
            yield ahead.popleft().result()
