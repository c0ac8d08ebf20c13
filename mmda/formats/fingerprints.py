"""What a run asks of its images' content. The three share one decoding of each image, which is cached."""

from collections.abc import Sequence

from mmda.formats.images.decoding import decoding_errors, fingerprints
from mmda.formats.overlap import shared_photos
from mmda.formats.problems import FileError

__all__ = ["decoding_errors", "digests", "shared_photos"]


def digests(paths: Sequence[str]) -> list[str]:
    """12 hex digits an image, which change with its content. Raises FileError at one that does not decode."""
    found = []
    for result in fingerprints(paths):
        if isinstance(result, FileError):
            raise result
        found.append(result.digest[:6].hex())
    return found
