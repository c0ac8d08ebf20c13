"""The pass that decodes every image."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from mmda.formats.images.pixels import verify_image
from mmda.formats.problems import FileError
from mmda.formats.progress import progress


def decoding_errors(paths: Iterable[str]) -> Iterator[FileError]:
    """An error for each image that does not decode to its end, in order."""
    paths = list(dict.fromkeys(paths))
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        yield from filter(None, progress(pool.map(_decoding_error, paths), "Decoding images", len(paths)))
    finally:
        pool.shutdown(cancel_futures=True)


def _decoding_error(path: str) -> FileError | None:
    try:
        verify_image(path)
    except FileError as error:
        return FileError(error.file, error.reason)  # without the traceback, which holds the pixels
    return None
