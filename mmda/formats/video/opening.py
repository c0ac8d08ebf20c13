"""Opening a video, with errors that name it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from mmda.formats.images.names import DRAWN_MARK
from mmda.formats.problems import FileError

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

# FFmpeg goes by content, and its playlists and scripts (hls, dash, concat) open whatever they name.
_CONTAINED = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,h264,hevc",
    "protocol_whitelist": "file",
}
_SILENT_DECODERS = ("hevc", "mjpeg")  # they paint over damage without marking the frame


class NoPicture(FileError):
    """A sound file with a video's suffix."""


class Video(NamedTuple):
    path: str
    container: "InputContainer"
    stream: "VideoStream"
    tracks: int


@contextmanager
def open_video(path: str) -> Iterator[Video]:
    import av  # slow to import, and most sets have no video

    try:
        container = av.open("file:" + os.path.abspath(path), container_options=_CONTAINED)
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from None
    except av.FFmpegError:
        raise FileError(path, "is not a readable video: it is damaged, cut off, or another kind of file") from None
    with container:
        streams = [own for own in container.streams.video if not own.disposition & own.disposition.attached_pic]
        if not streams:
            raise NoPicture(path, "has no video track")
        decoder = streams[0].codec_context
        if decoder is None:
            raise FileError(path, "has a video codec that FFmpeg cannot decode")
        decoder.thread_count = 1  # with more, damage can go unreported
        decoder.options = {"err_detect": "explode"} if decoder.name in _SILENT_DECODERS else {}
        yield Video(path, container, streams[0], len(streams))


def is_drawn(video: Video) -> bool:
    return video.container.metadata.get("comment") == DRAWN_MARK


def is_drawn_file(path: str) -> bool:
    with suppress(FileError), open_video(path) as video:
        return is_drawn(video)
    return False
