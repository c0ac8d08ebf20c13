"""Photos that two sets share. Sketches pick one candidate an image, and the pixels decide."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mmda.formats.images import load_image, memo
from mmda.formats.images.decoding import fingerprints, work_through
from mmda.formats.images.fingerprint import SIDE, Fingerprint
from mmda.formats.images.likeness import same_photo
from mmda.formats.images.names import frame_path, video_of
from mmda.formats.images.nearest import nearest
from mmda.formats.orientation import stored_pixels, upright_pixels
from mmda.formats.problems import FileError
from mmda.formats.records import LabelSet
from mmda.formats.video.sampling import surveys
from mmda.formats.video.seeking import frames_at
from mmda.formats.video.stills import likeliest_frames
from mmda.formats.video.timeline import timeline_of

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


def shared_photos(a: LabelSet, b: LabelSet, *, by_video: bool = True) -> list[tuple[str, str]]:
    """Each image of `b` that is in `a` too, perhaps re-saved or resized, as (path in a, path in b).

    With `by_video`, all frames of one video count as one photo, and so do pictures that were saved from it.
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
    if by_video:
        twins |= _through_videos(_frames(our_paths), _frames(their_paths), ours, theirs, twins)
    return sorted((twin, path) for path, twin in twins.items())


def _frames(paths: Iterable[str]) -> dict[str, list[str]]:
    """By video, if that can be read."""
    frames = defaultdict(list)
    for path in paths:
        with suppress(FileError):
            if (video := video_of(path)) and timeline_of(video):
                frames[video].append(path)
    return frames


def _through_videos(
    our_videos: dict[str, list[str]],
    their_videos: dict[str, list[str]],
    ours: list[_View],
    theirs: list[_View],
    known: dict[str, str],
) -> dict[str, str]:
    """A set that has one frame of a video, or a picture saved from it, is taken to have them all."""
    by_digest = {timeline_of(video).digest: frames[0] for video, frames in our_videos.items()}
    twins: dict[str, str] = {}
    for video in our_videos:
        twins |= _saved_from(video, [view for view in theirs if view.path not in known], by_digest)
    for video, frames in their_videos.items():
        found = (own[path] for own in (known, twins) for path in frames if path in own)
        twin = by_digest.get(timeline_of(video).digest) or next(found, None)
        if twin := twin or next(iter(_saved_from(video, ours, ())), None):
            twins = dict.fromkeys(frames, twin) | twins
    return {path: twin for path, twin in twins.items() if path not in known}


def _saved_from(video: str, views: list[_View], settled: Container[bytes]) -> dict[str, str]:
    """Each image that shows a frame of the video, with that frame. Frames of `settled` videos are passed over."""
    views = [view for view in views if not (own := video_of(view.path)) or timeline_of(own).digest not in settled]

    def search() -> bytes:
        [survey] = surveys([video])
        if isinstance(survey, FileError):
            raise survey
        likely = likeliest_frames(video, survey, np.stack([view.sketch() for view in views]))
        same = []
        for frame in frames_at(video, sorted(set(likely.values()))):
            asking = [index for index, number in likely.items() if number == frame.number]
            same += [(index, frame.number) for index in asking if same_photo(frame.pixels(), views[index].pixels())]
        return json.dumps(same).encode()

    if not views:
        return {}
    key = memo.file_key(video, "stills", [(view.fingerprint.digest, view.turned) for view in views])
    return {views[index].path: frame_path(video, number) for index, number in json.loads(memo.once(key, search))}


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
