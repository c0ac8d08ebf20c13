"""Reading a stream's pseudo-labels: a labeller's file, or a user's in any format."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from mmengine.dist import is_main_process

from mmda.datasets.domains import NOT_IN_STREAM, DomainSets, read_boxes_for
from mmda.errors import InputError
from mmda.formats import ImageRecord, count_boxes, match_classes
from mmda.geometry import paired_iou
from mmda.models.adaptation.fusion import SAME_OBJECT

_ROUNDING = 1e-6


def with_pseudo_labels(
    sets: DomainSets,
    stream: str,
    *,
    labels: str,
    threshold: float,
    unsure: float,
    data: Mapping[str, Any],
    given: bool,
    quiet: bool = False,
    keep_unlisted: bool = False,
) -> DomainSets:
    """Only the images in the file are kept: the others are not known to be empty.

    `data` has the `aliases` and `classes` that apply to the file, and `given` says whether it is a user's.
    """
    images, speak = sets.train[stream], is_main_process() and not quiet
    if images.classes:
        if speak:
            print(f"The {stream} has real labels, so {labels} is not used.", file=sys.stderr)
        return sets
    read = read_boxes_for(sets, stream, labels, data.get("aliases"))
    found = match_classes(read, sets.classes, drop_others=bool(data.get("classes")))
    labelled = {record.path: by_score(record, threshold, unsure) for record in found.images}
    kept = [labelled.get(each.path, each) for each in images.images if each.path in labelled or keep_unlisted]
    learnt = replace(images, classes=sets.classes, images=kept, original_classes=found.original_classes)
    objects, total = sum(count_boxes(learnt).values()), sum(len(record.boxes) for record in found.images)
    if given and not objects:
        raise InputError(
            f"None of the {total} boxes in {labels} has a score of {threshold} or more, so nothing would be learnt. "
            "Remove the scores, or lower labeller.threshold."
        )
    if speak:
        ignored = sum(len(record.boxes) for record in kept) - objects
        print(
            f"Pseudo-labels: {objects} objects on {len(labelled)} of the {len(images.images)} {stream} images, "
            f"{ignored} regions to ignore, {total - objects - ignored} boxes dropped as repeats or under {unsure}."
            + (" The other images are left out." if len(kept) < len(images.images) else "")
            + (f" Not used: {len(skipped)} {NOT_IN_STREAM}." if (skipped := read.left_out[NOT_IN_STREAM]) else ""),
            file=sys.stderr,
        )
    return replace(sets, train=sets.train | {stream: learnt}, pseudo=(*sets.pseudo, stream))


def by_score(record: ImageRecord, threshold: float, unsure: float) -> ImageRecord:
    """A box is an object from `threshold` up, or with no score. Down to `unsure` it is a region to ignore.

    One that repeats a surer box of its class is dropped, as one-to-one matching would learn it as a second object.
    """
    if record.scores is None:
        return record
    scores = np.nan_to_num(record.scores, nan=1.0)
    kept = scores >= min(unsure, threshold) - _ROUNDING
    order = np.argsort(record.boxes[:, 0])
    lefts = record.boxes[order, 0]
    for number in np.flatnonzero(kept):
        left, _, right, _ = record.boxes[number]  # a repeat starts within a width of this box's left edge
        near = order[np.searchsorted(lefts, 2 * left - right) : np.searchsorted(lefts, right)]
        surer = near[(record.labels[near] == record.labels[number]) & (scores[near] > scores[number])]
        kept[number] = not (paired_iou(record.boxes[surer], record.boxes[number]) > SAME_OBJECT).any()
    crowd = record.crowd | (scores < threshold - _ROUNDING)
    return replace(record, boxes=record.boxes[kept], labels=record.labels[kept], crowd=crowd[kept], scores=None)
