"""A video's frames in order. A frame's number is its place in that order, from 0 here and from 1 in its name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mmda.formats import limits
from mmda.formats.orientation import upright_pixels, upright_size
from mmda.formats.problems import FileError
from mmda.formats.video.cut_off import is_cut_off
from mmda.formats.video.opening import Video, open_video

if TYPE_CHECKING:
    from av import Packet, VideoFrame

# The signs of a display matrix's upper left 2x2 -> the EXIF orientation that does the same.
_ORIENTATIONS = {
    (1, 0, 0, 1): 1,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
_USUAL_RATE = 25


class Layout(NamedTuple):
    """The first frame's, which holds for all."""

    stored: tuple[int, int]
    orientation: int
    start: float  # seconds

    @classmethod
    def of(cls, video: Video, frame: "VideoFrame") -> "Layout":
        if frame.width * frame.height > limits.IMAGE_PIXELS:
            raise FileError(video.path, f"has frames of more than the limit of {limits.IMAGE_PIXELS:,} pixels")
        orientation = 1
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            turn = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
            signs = np.sign(turn) * (np.abs(turn) > 0.7 * np.abs(turn).max())  # the nearest quarter turn
            orientation = _ORIENTATIONS.get(tuple(signs.tolist()), 1)
        return cls((frame.width, frame.height), orientation, _seconds(video, frame) or 0)

    @property
    def upright(self) -> tuple[int, int]:
        return upright_size(self.stored, self.orientation)


class Frame(NamedTuple):
    number: int
    time: float  # seconds after the first frame
    raw: "VideoFrame"
    layout: Layout

    def pixels(self, size: tuple[int, int] | None = None, filter: str = "BILINEAR") -> np.ndarray:
        """Upright (H, W, 3) uint8 RGB. `size` is a width and a height to resize it to."""
        width, height = upright_size(size, self.layout.orientation) if size else self.layout.stored
        rgb = self.raw.to_ndarray(format="rgb24", width=width, height=height, interpolation=filter, threads=1)
        return upright_pixels(rgb, self.layout.orientation)


def every_frame(path: str) -> Iterator[Frame]:
    """Raises FileError where the damage begins."""
    with open_video(path) as video:
        yield from from_start(video)


def from_start(video: Video) -> Iterator[Frame]:
    frame = None
    for frame in numbered(video, decoded(video, from_key(packets(video)))):
        yield frame
    if frame is None:
        raise FileError(video.path, "has no frames")


def packets(video: Video) -> Iterator["Packet"]:
    with naming_damage(video):
        for packet in video.container.demux(video.stream):
            # MPEG streams mark the seam between joined recordings so too. Their decoder tells real damage.
            if packet.is_corrupt and video.container.format.name != "mpegts":
                raise _damaged(video)
            if packet.size:
                yield packet
    if is_cut_off(video.path):
        raise _damaged(video)


def from_key(packets: Iterable["Packet"]) -> Iterator["Packet"]:
    """A recording of a stream can begin with frames that build on others which it lacks."""
    begun = False
    for packet in packets:
        if begun := begun or packet.is_keyframe:
            yield packet


def decoded(video: Video, packets: Iterable["Packet"]) -> Iterator["VideoFrame"]:
    with naming_damage(video):
        for packet in packets:
            yield from video.stream.decode(packet)
        yield from video.stream.decode(None)


def numbered(
    video: Video, frames: Iterable["VideoFrame"], first: int = 0, layout: Layout | None = None
) -> Iterator[Frame]:
    step = 1 / frame_rate(video)
    time = (first - 1) * step
    for number, raw in enumerate(frames, first):
        if raw.is_corrupt:
            raise FileError(video.path, f"is damaged or cut off at frame {number + 1}")
        layout, stated = layout or Layout.of(video, raw), _seconds(video, raw)
        # A bare stream has no times, and in joined recordings they start again.
        usable = stated is not None and (number == first or stated - layout.start > time)
        time = (stated or 0) - layout.start if usable else time + step
        yield Frame(number, time, raw, layout)


def frame_rate(video: Video) -> float:
    return float(video.stream.guessed_rate or video.stream.average_rate or _USUAL_RATE)


@contextmanager
def naming_damage(video: Video) -> Iterator[None]:
    from av import FFmpegError

    try:
        yield
    except FFmpegError:
        raise _damaged(video) from None


def _damaged(video: Video) -> FileError:
    return FileError(video.path, "is cut off" if is_cut_off(video.path) else "is damaged or cut off")


def _seconds(video: Video, frame: "VideoFrame") -> float | None:
    stamp = frame.dts if video.container.format.name == "avi" else frame.pts  # AVI stores only the decoding order
    return None if stamp is None else stamp * float(video.stream.time_base or 0)
