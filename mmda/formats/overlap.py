"""Photos that two sets share. Sketches pick one candidate an image, and the pixels decide."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmda.formats.images import load_image, memo
from mmda.formats.images.decoding import fingerprints, work_through
from mmda.formats.images.fingerprint import SIDE, Fingerprint
from mmda.formats.images.likeness import same_photo
from mmda.formats.images.nearest import nearest
from mmda.formats.orientation import stored_pixels, upright_pixels
from mmda.formats.records import LabelSet

_MEAN_GAP, _MOST_GAP = 2.5, 16  # grey levels by which the cells of two sketches of one photo may differ
_SAME = b"same"


class _View(NamedTuple):
    """An image upright, or as it is stored: a copy that lost its EXIF rotation looks like that."""

    path: str
    fingerprint: Fingerprint
    turned: bool

    def sketch(self) -> np.ndarray:
        sketch = self.fingerprint.sketch
        return (upright_pixels(sketch, self.fingerprint.orientation) if self.turned else sketch).ravel()

    def pixels(self) -> np.ndarray:
        pixels = load_image(self.path)
        return pixels if self.turned else stored_pixels(pixels, self.fingerprint.orientation)


def shared_photos(a: LabelSet, b: LabelSet) -> list[tuple[str, str]]:
    """Each image of `b` that is in `a` too, perhaps re-saved or resized, as (path in a, path in b).

    Images that do not decode are passed over: `decoding_errors` names them.
    """
    our_paths, their_paths = (dict.fromkeys(image.path for image in own.images if image.path) for own in (a, b))
    twins = {path: path for path in their_paths if path in our_paths}
    ours, theirs = _views(list(our_paths)), _views([path for path in their_paths if path not in twins])
    by_digest = {view.fingerprint.digest: view.path for view in reversed(ours)}
    twins |= {view.path: twin for view in theirs if (twin := by_digest.get(view.fingerprint.digest))}
    pairs = list(_candidates(ours, [view for view in theirs if view.path not in twins]))
    verdicts = list(work_through(pairs, _compare, _pair_key, "Comparing photos"))
    twins |= {other.path: one.path for (one, other), verdict in zip(pairs, verdicts, strict=True) if verdict == _SAME}
    return sorted((twin, path) for path, twin in twins.items())


def _views(paths: list[str]) -> list[_View]:
    return [
        _View(path, found, turned)
        for path, found in zip(paths, fingerprints(paths), strict=True)
        if isinstance(found, Fingerprint) and not found.blank
        for turned in ((False,) if found.orientation == 1 else (False, True))
    ]


def _candidates(ours: list[_View], theirs: list[_View]) -> Iterator[tuple[_View, _View]]:
    if ours and theirs:
        for index, other in zip(nearest(_points(ours), _points(theirs)), theirs, strict=True):
            gaps = np.abs(ours[index].sketch() - other.sketch())
            if gaps.mean() <= _MEAN_GAP and gaps.max() <= _MOST_GAP:
                yield ours[index], other


def _points(views: list[_View]) -> np.ndarray:
    points = np.fromiter((view.sketch() for view in views), (np.float32, SIDE**2), len(views))
    points -= 0.9 * points.mean(axis=1, keepdims=True)  # rounding can brighten a whole copy by half a level
    return points


def _compare(pair: tuple[_View, _View]) -> bytes:
    return _SAME if same_photo(*(view.pixels() for view in pair)) else b""


def _pair_key(pair: tuple[_View, _View]) -> bytes:
    return memo.key_of(*((view.fingerprint.digest, view.turned) for view in pair))
