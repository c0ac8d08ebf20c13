"""Decoding whole videos, which is the only way to notice damage between the frames that are sampled."""

import os
from collections.abc import Iterator, Sequence

from mmda.formats.images import memo
from mmda.formats.images.decoding import work_through
from mmda.formats.problems import FileError
from mmda.formats.progress import progress
from mmda.formats.video.decoding import every_frame


def video_errors(paths: Sequence[str]) -> Iterator[FileError]:
    results = work_through(paths, _decode, lambda path: memo.file_key(path, "sound"), "Decoding videos")
    return (result for result in results if isinstance(result, FileError))


def _decode(path: str) -> bytes:
    for _ in progress(every_frame(path), os.path.basename(path), unit=" frames"):
        pass
    return b""
