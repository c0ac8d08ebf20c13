"""The one pass that decodes every image. Checking and fingerprinting share it, so an image is decoded once."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from mmda.formats import limits
from mmda.formats.images import memo
from mmda.formats.images.fingerprint import Fingerprint, frame_fingerprint, take_fingerprint
from mmda.formats.images.names import split_page, video_of
from mmda.formats.problems import FileError
from mmda.formats.progress import progress
from mmda.formats.video.seeking import frames_at
from mmda.formats.video.store import keep_frame

_BATCH = 500  # results are stored this often, so an interrupted pass is not lost


def decoding_errors(paths: Iterable[str]) -> Iterator[FileError]:
    """An error for each image that does not decode to its end, in order."""
    return (result for result in fingerprints(list(dict.fromkeys(paths))) if isinstance(result, FileError))


def fingerprints(paths: Sequence[str]) -> Iterator[Fingerprint | FileError]:
    _take_frames_in_order(paths)
    results = work_through(paths, lambda path: take_fingerprint(path).pack(), memo.file_key, "Decoding images")
    return (result if isinstance(result, FileError) else Fingerprint.unpack(result) for result in results)


def _take_frames_in_order(paths: Sequence[str]) -> None:
    """One pass through a video, where a seek for each frame would decode most of them many times."""
    frames = [path for path in paths if video_of(path)]
    wanted: dict[str, dict[int, bytes]] = defaultdict(dict)
    for start in range(0, len(frames), _BATCH):
        keys = {memo.file_key(path): split_page(path) for path in frames[start : start + _BATCH]}
        for key in keys.keys() - memo.recall(list(keys)).keys():
            video, number = keys[key]
            wanted[video][number] = key
    for video, own in wanted.items():
        new = {}
        with suppress(FileError):  # the frames that are left meet it again, and report it
            for frame in progress(frames_at(video, sorted(own)), "Decoding frames", len(own), unit=" frames"):
                pixels = frame.pixels()
                new[own[frame.number]] = frame_fingerprint(pixels).pack()
                if len(own) <= limits.VIDEO_FRAMES:  # training asks for them next, in any order
                    keep_frame(video, frame.number, pixels)
        memo.remember(new)


def work_through[Job](
    jobs: Sequence[Job], work: Callable[[Job], bytes], key: Callable[[Job], bytes], what: str
) -> Iterator[bytes | FileError]:
    """Each job's result in order: remembered under its key, or else worked out on threads."""

    def attempt(job: Job) -> bytes | FileError:
        try:
            return work(job)
        except FileError as error:
            return FileError(error.file, error.reason)  # without the traceback, which holds the pixels

    pool, bar = ThreadPoolExecutor(_threads()), progress(None, what, len(jobs))
    try:
        for start in range(0, len(jobs), _BATCH):
            batch = [(key(job), job) for job in jobs[start : start + _BATCH]]
            known, new = memo.recall([name for name, _ in batch]), {}
            pending = {name: pool.submit(attempt, job) for name, job in dict(batch).items() if name not in known}
            for name, _ in batch:
                result = known[name] if name in known else pending[name].result()
                if name in pending and isinstance(result, bytes):
                    new[name] = result
                bar.update()
                yield result
            memo.remember(new)
    finally:
        pool.shutdown(cancel_futures=True)
        bar.close()


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(16, cores + 1)  # one more, to wait for the disk
