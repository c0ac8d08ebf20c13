"""The frames that stand for a set's videos in training."""

import os
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from mmda.formats import limits
from mmda.formats.images import memo
from mmda.formats.images.decoding import work_through
from mmda.formats.images.fingerprint import SIDE
from mmda.formats.problems import FileError
from mmda.formats.progress import progress
from mmda.formats.video.change import cells_of, differ
from mmda.formats.video.decoding import Frame
from mmda.formats.video.seeking import frames_at
from mmda.formats.video.timeline import Timeline, timeline_of

_GREY = np.array([0.299, 0.587, 0.114], np.float32)


class Survey(NamedTuple):
    looked: list[int]  # frames from all over the video
    distinct: list[int]  # those of them that differ from the last such one
    packed: bytes

    @property
    def sketches(self) -> np.ndarray:
        """One row for each frame looked at."""
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(-1, SIDE**2).astype(np.float32)


def surveys(paths: Sequence[str]) -> Iterator[Survey | FileError]:
    results = work_through(paths, _survey, lambda path: memo.file_key(path, "survey", limits.VIDEO_LOOKS), "Sampling")
    return (own if isinstance(own, FileError) else msgspec.msgpack.decode(own, type=Survey) for own in results)


def share_out(distinct: Mapping[str, list[int]]) -> dict[str, list[int]]:
    """Thins the videos' frames evenly to the limit. Each gets an equal share, at least one, and passes on its rest."""
    room, taken = limits.VIDEO_FRAMES, {}
    for done, path in enumerate(sorted(distinct, key=lambda path: len(distinct[path]))):
        own = distinct[path]
        share = min(len(own), max(1, room // (len(distinct) - done)))
        taken[path] = [own[place * len(own) // share] for place in range(share)]
        room -= share
    return taken


def sketch_of(frame: Frame) -> np.ndarray:
    """As an image's fingerprint has it, in one row."""
    return (frame.pixels((4 * SIDE, 4 * SIDE)) @ _GREY).reshape(SIDE, 4, SIDE, 4).mean(axis=(1, 3)).ravel()


def _survey(path: str) -> bytes:
    looked, distinct, sketches, last = _spread(timeline_of(path)), [], bytearray(), None
    for frame in progress(frames_at(path, looked), os.path.basename(path), len(looked), unit=" frames"):
        cells = cells_of(frame)
        if last is None or differ(last, cells):
            distinct.append(frame.number)
            last = cells
        sketches += sketch_of(frame).round().astype(np.uint8).tobytes()
    return msgspec.msgpack.encode(Survey(looked, distinct, zlib.compress(sketches)))


def _spread(timeline: Timeline) -> list[int]:
    """One frame of each stretch: a key frame if it has one, as that needs no other decoded."""
    stretches = min(timeline.frames, limits.VIDEO_LOOKS)
    if stretches < timeline.frames and 2 * len(timeline.keys) >= stretches:  # key frames alone are nearly as many
        stretches = min(stretches, len(timeline.keys))
    keys = [*timeline.keys, timeline.frames]
    edges = (place * timeline.frames // stretches for place in range(stretches + 1))
    return [key if (key := keys[bisect_left(keys, start)]) < end else start for start, end in pairwise(edges)]
