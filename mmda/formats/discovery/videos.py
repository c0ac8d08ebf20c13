"""The videos among a folder's files, and the frames that stand for them."""

from contextlib import suppress

from mmda.formats.discovery.own_files import DRAWN
from mmda.formats.files import peek
from mmda.formats.images.names import VIDEO_SUFFIXES, frame_path
from mmda.formats.problems import FileError, Problems
from mmda.formats.source import Source
from mmda.formats.video.opening import NoPicture, is_drawn, open_video
from mmda.formats.video.sampling import share_out, surveys

SOUND = "sound with no video"


def find_videos(source: Source) -> list[str]:
    """A file that the user names is read whatever it holds."""
    videos = source.files(*VIDEO_SUFFIXES)
    if not source.path.is_dir():
        return videos
    # TypeScript shares the suffix of MPEG streams, whose packets start with a G.
    videos = [path for path in videos if not path.lower().endswith(".ts") or peek(path, 1) == b"G"]
    for path in videos:
        with suppress(FileError):  # reading it says what is wrong
            try:
                with open_video(path) as video:
                    source.left_out.update({path: DRAWN} if is_drawn(video) else {})
            except NoPicture:
                source.left_out[path] = SOUND
    return [path for path in videos if path not in source.left_out]


def sampled_frames(videos: list[str], problems: Problems) -> dict[str, list[str]]:
    """The paths of each video's frames to train on."""
    distinct = {}
    for path, survey in zip(videos, surveys(videos), strict=True):
        if isinstance(survey, FileError):
            problems.error(survey.file, survey.reason)
        else:
            distinct[path] = survey.distinct
    return {path: [frame_path(path, number) for number in own] for path, own in share_out(distinct).items()}


def warn_of_tracks(videos: list[str], problems: Problems) -> None:
    for path in videos:
        with suppress(FileError), open_video(path) as video:
            if video.tracks > 1:
                problems.warn(path, f"has {video.tracks} video tracks, and only the first is read")
