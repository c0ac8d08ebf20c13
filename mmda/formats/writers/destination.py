"""Putting labels into a folder that may hold earlier ones, and the user's own files."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mmda.errors import InputError
from mmda.formats.discovery.kinds import WHOLE_SETS, kind_of
from mmda.formats.writers.disk_dict import DiskDict
from mmda.formats.writers.job import Layout
from mmda.runs.ownership import Receipt, digest

_ELSEWHERE = "Move it, or choose another --out."
_CACHES = (".cache", "Thumbs.db")  # Ultralytics' and Windows'


@dataclass
class Destination:
    folder: Path
    format: str
    layout: Layout

    @property
    def receipt(self) -> Receipt:
        return Receipt.of(self.folder, self.format)

    def check(self, *, overwrite: bool, with_images: bool = False) -> None:
        with self._errors():
            nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if os.path.lexists(path))
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise InputError(f"{nearest} is not a folder that can be written to. Choose another --out.")
            earlier = self._own_files(with_images=with_images)
            if (first := next(earlier, None)) and not overwrite:
                raise InputError(f"{first} already exists. Choose another --out, or pass --overwrite.")
            for _ in earlier:
                pass
            if first and self.receipt.with_images:
                self._refuse_exports()

    @contextmanager
    def replacing(self, *, with_images: bool) -> Iterator[Path]:
        """A hidden folder to write into. Its files take the place of the earlier ones if the block ends well."""
        self.check(overwrite=True, with_images=with_images)
        if self.receipt.with_images and not with_images and any(_below(self.folder / self.layout.images)):
            raise InputError(f"{self.folder} holds images to label, which would be lost. Choose another --out.")
        for other in Receipt.all_in(self.folder):
            if other != self.receipt and (with_images or other.with_images):
                raise InputError(f"{self.folder} holds labels in another format. Choose another --out.")
        with self._errors():
            self.folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".mmda-partial-", dir=self.folder) as temporary:
                stage = Path(temporary, "files")
                yield stage
                receipt = Receipt.of(Path(temporary), self.format)
                receipt.write(stage, _below(stage), with_images=with_images)
                self.check(overwrite=True, with_images=with_images)  # a long run leaves time to correct a file
                # In this order, the receipt is true of whatever a kill leaves.
                for file in self._own_files(with_images=with_images):
                    file.unlink()
                    self._prune(file.parent)
                receipt.path.replace(self.receipt.path)
                for name, _ in self.receipt.files():
                    (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (stage / name).replace(self.folder / name)

    def _own_files(self, *, with_images: bool) -> Iterator[Path]:
        """The files in this format's places. One that is not as mmda wrote it is an error."""
        places = [self.layout.labels, *self.layout.others]
        if (with_images or self.receipt.with_images) and self.layout.images not in places:
            places.append(self.layout.images)
        with closing(DiskDict()) as digests:
            for name, written in self.receipt.files():
                digests[name] = written
            for file in (file for place in places for file in _below(self.folder / place)):
                if (known := digests.get(file.relative_to(self.folder).as_posix())) is None:
                    raise InputError(f"{file} exists, and mmda did not write it with these labels. {_ELSEWHERE}")
                if known != digest(file):
                    raise InputError(f"{file} has changed since mmda wrote it, so it is not replaced. {_ELSEWHERE}")
                yield file

    def _refuse_exports(self) -> None:
        """A tool's export that was saved beside the images needs them."""
        labels = self.folder / self.layout.labels
        for file in {*self.folder.glob("*"), *labels.parent.glob("*")} - {labels}:
            if file.is_file() and kind_of(str(file)) in WHOLE_SETS:
                raise InputError(f"{file} may hold corrected labels of the images there. Choose another --out.")

    def _prune(self, folder: Path) -> None:
        with suppress(OSError):  # at the first that is not empty
            for name in [folder.relative_to(self.folder), *folder.relative_to(self.folder).parents][:-1]:
                (self.folder / name).rmdir()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"The labels cannot be written to {self.folder}: {error}") from error


def _below(path: Path) -> Iterator[Path]:
    """A file, or a folder's visible files, one at a time."""
    if path.is_dir():
        with os.scandir(path) as entries:
            for entry in entries:
                if not entry.name.startswith(".") and (entry.is_dir() or not entry.name.endswith(_CACHES)):
                    yield from _below(Path(entry.path))
    elif os.path.lexists(path):
        yield path
