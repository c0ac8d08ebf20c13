"""`pick`: the images to label next, with a model's boxes to correct."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmda.apis.detector import Detector
from mmda.datasets.labelled_target import readings
from mmda.datasets.parts import spread
from mmda.errors import InputError
from mmda.formats import load_image, read_images, shared_photos
from mmda.formats.files import StrPath
from mmda.formats.writers import check_writable, write_labels
from mmda.inference.finder import decoded
from mmda.inference.picking import Scout, choose, usefulness
from mmda.models.allocator import keeping_freed_memory

CANDIDATES, FEWEST_CANDIDATES = 20, 500  # images that are looked at: for each pick, and in all


def pick(
    model: StrPath,
    images: StrPath,
    out: StrPath,
    *,
    count: int,
    format: str = "coco",
    exclude: Sequence[StrPath] = (),
    min_score: float | None = None,
    thresholds: Mapping[str, float] | StrPath | None = None,
    classes: Sequence[str] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the `count` most useful of `images` to `out`, with pre-labels in `format`.

    Args:
        exclude: Labels, such as an earlier `out`, whose images are not picked.
        min_score, thresholds: The scores from which a box is a pre-label, as for `Detector`. By default 0.5.
    """
    if count < 1:
        raise InputError(f"--count must be 1 or more, not {count}.")
    folder = Path(out).expanduser()
    check_writable(folder, format, overwrite=overwrite)
    read = read_images(images)
    done = [exclude] if isinstance(exclude, str | os.PathLike) else exclude
    earlier = [readings({"path": own}, read)[0] for own in done]
    taken = {path for own in earlier for _, path in shared_photos(own, read, by_video=False)}
    if not (unlabelled := [record for record in read.images if record.path not in taken]):
        raise InputError(f"Every image in {images} is labelled already.")
    detector = Detector(model, min_score=min_score, thresholds=thresholds, classes=classes)
    candidates = spread(unlabelled, max(CANDIDATES * count, FEWEST_CANDIDATES))
    with keeping_freed_memory():
        quick = Scout(Detector(model, classes=classes).finder)
        seen = [usefulness(quick, image) for image in decoded([record.path for record in candidates], "Looking")]
        doubts, sketches = map(np.array, zip(*seen, strict=True))
        picks = [candidates[number] for number in choose(doubts, sketches, count)]
        found = [detector(load_image(record.path)) for record in picks]
    if min_score is None:
        found = [detector.sure(own) for own in found]
    labels = write_labels(folder, format, detector.classes, zip(picks, found, strict=True), with_images=True)
    return {
        "labels": str(labels),
        "folder": str(folder),
        "images": [record.name for record in picks],
        "boxes": sum(len(own.scores) for own in found),
        "candidates": len(candidates),
        "excluded": len(taken),
        "left_out": read.left_out,
        "warnings": read.warnings,
    }
