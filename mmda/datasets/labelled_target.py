"""A few labelled target images. They are truth, so they leave the target's stream and join the source's."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmda.errors import InputError
from mmda.formats import LabelSet, read_labels, shared_photos
from mmda.formats.discovery.own_files import BY_MMDA, uncorrected
from mmda.runs.ownership import is_foreign

HALF_WAY, MOST = 20, 0.5  # n images are n / (n + HALF_WAY) of the labelled draws, up to MOST
SURE = 0.5


def readings(settings: Mapping[str, Any], target: LabelSet | None) -> list[LabelSet]:
    """Of the images with an entry: those that lie by the labels or where `settings` say, then those in the target."""
    found, error = [], None
    try:
        found.append(read_labels(**settings, partial=True))
    except InputError as own:
        error = own
    if target and not settings.get("images"):
        with suppress(InputError):
            found.append(read_labels(**{**settings, "images": image_folder(target)}, partial=True))
    if error and not found:
        raise error
    return found


def read_labelled_target(settings: Mapping[str, Any], target: LabelSet | None) -> LabelSet:
    labels, *others = readings(settings, target)
    for other in others:
        if len(labels.images) == len(other.images) and _differ(labels, other):
            raise InputError(
                f"{labels.path} fits both {labels.images[0].path} and {other.images[0].path}, which are other photos. "
                "Name the folder that it labels by --target-labels-images."
            )
    path, scores = Path(labels.path), [record.scores for record in labels.images if record.scores is not None]
    if any(np.any(own < SURE) for own in scores) or (scores and not is_foreign(path)):
        raise InputError(
            f"{path} has a model's boxes with their scores, and each would be learnt as true. "
            "Give it as --pseudo-labels, or correct it and remove the scores."
        )
    if uncorrected(path, labels.left_out.get(BY_MMDA, ())):
        labels.warnings.append(f"{path} has a model's boxes, and none was corrected. They are learnt as true.")
    return labels


def _differ(first: LabelSet, second: LabelSet) -> bool:
    return len(shared_photos(first, second, by_video=False)) < len(second.images) / 2


def image_folder(images: LabelSet) -> str:
    return images.images[0].path.removesuffix(images.images[0].name)


def joined_to_source(source: LabelSet | None, labelled: LabelSet) -> LabelSet:
    """The few are repeated, as a large source would otherwise drown them."""
    if source is None:
        return labelled
    count = len(labelled.images)
    share = min(count / (count + HALF_WAY), MOST)
    repeats = max(round(len(source.images) * share / (1 - share) / count), 1)
    own = [replace(record, name=f"labelled target/{record.name}") for record in labelled.images]
    return replace(source, images=[*source.images, *(record for record in own for _ in range(repeats))])
