"""The one pass that decodes every image. Checking and fingerprinting share it, so an image is decoded once."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mmda.formats.images import memo
from mmda.formats.images.fingerprint import Fingerprint, take_fingerprint
from mmda.formats.images.names import file_of
from mmda.formats.problems import FileError
from mmda.formats.progress import progress

_BATCH = 500  # results are stored this often, so an interrupted pass is not lost

Job = TypeVar("Job")


def decoding_errors(paths: Iterable[str]) -> Iterator[FileError]:
    """An error for each image that does not decode to its end, in order."""
    return (result for result in fingerprints(list(dict.fromkeys(paths))) if isinstance(result, FileError))


def fingerprints(paths: Sequence[str]) -> Iterator[Fingerprint | FileError]:
    results = work_through(paths, lambda path: take_fingerprint(path).pack(), _stamp, "Decoding images")
    return (result if isinstance(result, FileError) else Fingerprint.unpack(result) for result in results)


def work_through(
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


def _stamp(path: str) -> bytes:
    try:
        status = os.stat(file_of(path))
    except (OSError, ValueError):  # opening it says why
        return memo.key_of(path)
    return memo.key_of(os.path.abspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
