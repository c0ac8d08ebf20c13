"""What mmda itself wrote among a user's files. It is taken neither for photos nor for their labels."""

import os
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from mmda.formats.discovery.kinds import WHOLE_SETS, kinds_of
from mmda.formats.images import is_image
from mmda.formats.source import Source
from mmda.runs import names
from mmda.runs.ownership import Receipt, digest, is_foreign

BY_MMDA = "written by mmda"
DRAWN = "drawn by mmda"

_PREDICTIONS = (names.PREDICTIONS, names.PARTIAL_PREDICTIONS)
_LOGS = re.compile(r"\d{8}_\d{6}[/\\]")  # MMEngine's folder for one start of a run


def outputs(files: Collection[str]) -> set[str]:
    """Predictions under their own name, and a run's files. A renamed copy is the user's, to train on."""
    found = {file for file in files if file.endswith(_PREDICTIONS) and os.path.basename(file) in _PREDICTIONS}
    found = set(filter(_is_ours, found))
    runs = [file for file in files if file.endswith(os.sep + names.IDENTITY) and _is_ours(file)]
    folders = {run.removesuffix(names.IDENTITY) for run in runs}
    for file in files if folders else ():
        if not is_image(file):
            folder = file[: file.rfind(os.sep) + 1]
            log = _LOGS.search(file)
            if (log and file[: log.start()] in folders) or (folder in folders and _is_ours(file)):
                found.add(file)
    return found


def set_written_aside(source: Source) -> None:
    """Leave out a model's uncorrected boxes, in any format, where the user cannot mean them.

    Those are predictions in a folder below the given one, and pre-labels beside a tool's export.
    """
    files = source.all_files  # listing them finds the hidden ones
    for receipt in filter(None, map(Receipt.at, list(source.left_out))):
        home = receipt.path.parent
        written = {str(home / name): known for name, known in receipt.files()}
        if receipt.with_images:
            others = kinds_of(file for file in files if file.startswith(f"{home}{os.sep}") and file not in written)
            exported = any(kind in WHOLE_SETS for kind in others.values())
            own = [file for file in files if exported and file in written and not is_image(file)]
        else:
            own = [file for file in files if home != source.path and file in written]
        if all(digest(Path(file)) == written[file] for file in own):
            source.left_out.update(dict.fromkeys(own, BY_MMDA))
    source.all_files = [file for file in files if source.left_out.get(file) != BY_MMDA]


def uncorrected(folder: Path, unread: Collection[str]) -> bool:
    """Whether mmda wrote labels into the folder that are all as it wrote them, and were read."""
    return any(
        all(digest(folder / name) == known and str(folder / name) not in unread for name, known in receipt.files())
        for receipt in Receipt.all_in(folder)
    )


def unmarked_drawings(paths: Collection[str]) -> set[str]:
    """The first release's pictures have no mark: they are `drawn/<image name>.jpg`, beside its predictions."""
    predicted = cache(lambda folder: any(_is_ours(folder + name) for name in _PREDICTIONS))
    return {
        path
        for path in paths
        if path.endswith(".jpg") and is_image(path[:-4])
        for match in re.finditer(rf"(?<=[/\\]){names.DRAWN}[/\\]", path)
        if predicted(path[: match.start()])
    }


def _is_ours(file: str) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK) and not is_foreign(Path(file))
