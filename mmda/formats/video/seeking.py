"""Chosen frames of a video, with as little decoding as its key frames allow."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice

from mmda.formats.problems import FileError
from mmda.formats.video.decoding import Frame, decoded, from_key, from_start, naming_damage, numbered, packets
from mmda.formats.video.opening import Video, open_video
from mmda.formats.video.timeline import Timeline, timeline_of

_MOST_LEADING = 16  # frames that are stored after a key frame, and shown before it


def frames_at(path: str, numbers: Iterable[int]) -> Iterator[Frame]:
    """In the order given. Rising numbers are fastest."""
    timeline = timeline_of(path)
    with ExitStack() as stack:
        video, position = stack.enter_context(open_video(path)), 0
        frames = from_start(video)
        for number in numbers:
            check_number(path, timeline, number)
            key = bisect_right(timeline.keys, number) - 1
            if number < position or (key >= 0 and timeline.keys[key] > position):
                # MPEG streams have no index, and a seek in them can land late.
                tries = (_from_key(video, timeline, own, number) for own in (key, key - 1) if own >= 0)
                if (found := next(filter(None, tries), None)) is None:
                    stack.close()
                    video = stack.enter_context(open_video(path))
                frames = found or from_start(video)
            if (frame := next((frame for frame in frames if frame.number == number), None)) is None:
                raise FileError(path, f"is damaged: it ends before frame {number + 1} of {timeline.frames}")
            position = number + 1
            yield frame


def check_number(path: str, timeline: Timeline, number: int) -> None:
    if number >= timeline.frames:
        raise FileError(path, f"has {timeline.frames} frames, and no frame {number + 1}")


def frames_before(timeline: Timeline, number: int) -> int:
    """How many have to be decoded to reach this one."""
    key = bisect_right(timeline.keys, number)
    return number - (timeline.keys[key - 1] if key else 0)


def _from_key(video: Video, timeline: Timeline, key: int, number: int) -> Iterator[Frame] | None:
    """The frames from a key frame on, or None if seeking to it finds no known one at or before `number`."""
    known = {timeline.stamps[own]: timeline.keys[own] for own in range(max(0, key - 1), len(timeline.keys))[:3]}
    with suppress(FileError), naming_damage(video):  # real damage is met again on the way from the start
        video.container.seek(timeline.stamps[key], stream=video.stream)
        frames = decoded(video, from_key(packets(video)))
        for raw in islice(frames, _MOST_LEADING + 1):
            if raw.key_frame:
                first = known.get(raw.pts, number + 1) if raw.pts is not None else number + 1
                return numbered(video, chain([raw], frames), first, timeline.layout) if first <= number else None
    return None
