"""A few labelled target images. They are truth, so they leave the target's stream and join the source's."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mmda.errors import InputError
from mmda.formats import LabelSet, read_labels, shared_photos

HALF_WAY, MOST = 20, 0.5  # n images are n / (n + HALF_WAY) of the labelled draws, up to MOST
SURE = 0.5


def read_labelled_target(settings: Mapping[str, Any], target: LabelSet | None) -> LabelSet:
    """Only the images with an entry. Unless `settings` name their folder, they lie by the labels or in the target."""
    readings, error = [], None
    try:
        readings.append(read_labels(**settings, partial=True))
    except InputError as own:
        error = own
    if target and not settings.get("images"):
        with suppress(InputError):
            readings.append(read_labels(**{**settings, "images": image_folder(target)}, partial=True))
    if error and not readings:
        raise error
    labels, other = readings[0], readings[-1]
    if len(labels.images) == len(other.images) and _differ(labels, other):
        raise InputError(
            f"{labels.path} fits both {labels.images[0].path} and {other.images[0].path}, which are other photos. "
            "Name the folder that it labels by --target-labels-images."
        )
    if any(record.scores is not None and np.any(record.scores[~record.crowd] < SURE) for record in labels.images):
        raise InputError(
            f"{labels.path} has a model's boxes, with scores under {SURE}, and each would be learnt as true. "
            "Give it as --pseudo-labels, or correct it and remove the scores."
        )
    return labels


def _differ(first: LabelSet, second: LabelSet) -> bool:
    return first is not second and len(shared_photos(first, second, by_video=False)) < len(second.images) / 2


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
