"""How many frames a video has, and where decoding can start. Worked out once, and remembered."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec

from mmda.formats.images import memo
from mmda.formats.images.names import video_of
from mmda.formats.progress import progress
from mmda.formats.video.decoding import Layout, every_frame, from_start, packets
from mmda.formats.video.opening import Video, open_video

# Here a packet is one frame and has its true time, so frames can be counted without decoding them.
_PLAIN_CONTAINERS = ("mov", "matroska")
_PLAIN_CODECS = ("h264", "hevc", "av1", "vp9", "mpeg4", "mjpeg", "prores", "ffv1")


class Timeline(NamedTuple):
    frames: int
    keys: list[int]  # the numbers of the key frames
    stamps: list[int]  # their timestamps
    layout: Layout
    digest: bytes  # of the video track, so a copy has it too


def timeline_of(path: str) -> Timeline:
    return _remembered(path, memo.file_key(path, "timeline"))


def count_frames(paths: Iterable[str]) -> dict[str, dict[str, int]]:
    """For each video that some of the paths are frames of: how many are `taken`, of how many `frames`."""
    taken = Counter(filter(None, map(video_of, set(paths))))
    return {video: {"taken": taken[video], "frames": timeline_of(video).frames} for video in sorted(taken)}


@lru_cache(maxsize=64)
def _remembered(path: str, key: bytes) -> Timeline:
    return msgspec.msgpack.decode(memo.once(key, lambda: msgspec.msgpack.encode(_scan(path))), type=Timeline)


def _scan(path: str) -> Timeline:
    digest, marks = hashlib.sha256(), []
    with open_video(path) as video:
        for packet in packets(video):
            digest.update(packet)
            if not packet.is_discard:  # trimmed off by an edit list
                marks.append((packet.pts, packet.is_keyframe))
        plain = _is_plain(video, marks)
    with open_video(path) as video:
        layout = next(from_start(video)).layout
    if plain:
        marks.sort()
    else:
        frames = progress(every_frame(path), "Counting frames", unit=" frames")
        marks = [(frame.raw.pts, frame.raw.key_frame) for frame in frames]
    uses = Counter(stamp for stamp, _ in marks)
    keys = {n: stamp for n, (stamp, key) in enumerate(marks) if key and stamp is not None and uses[stamp] == 1}
    return Timeline(len(marks), list(keys), list(keys.values()), layout, digest.digest()[:12])


def _is_plain(video: Video, marks: list[tuple[int | None, bool]]) -> bool:
    stamps = {stamp for stamp, _ in marks if stamp is not None}
    return (
        video.container.format.name.startswith(_PLAIN_CONTAINERS)
        and video.stream.codec_context.codec.canonical_name in _PLAIN_CODECS
        and 0 < len(stamps) == len(marks)
        and marks[0] == (min(stamps), True)  # or the decoder drops some at the start
    )
