"""Scoring a detector on labelled sets, with the images shared among the ranks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mmengine.dist import all_gather_object, get_dist_info

from mmda.formats import Detections, ImageRecord, LabelSet
from mmda.inference.finder import Finder
from mmda.scoring import score_in_detail


def own_share[T](items: Sequence[T]) -> Sequence[T]:
    rank, ranks = get_dist_info()
    return items[rank::ranks]


def gather_in_order[T](results: list[T]) -> list[T]:
    """From each rank's results for its `own_share`, every rank gets all of them, in the items' order."""
    shares = all_gather_object(results)
    return [shares[number % len(shares)][number // len(shares)] for number in range(sum(map(len, shares)))]


def score_sets(
    predictor: Finder,
    sets: Mapping[str, LabelSet],
    each_image: Callable[[ImageRecord, Detections], None] | None = None,
) -> dict[str, Any]:
    scores = {}
    for domain, labels in sets.items():
        records = own_share(labels.images)
        found = list(predictor.over_files([record.path for record in records], f"Scoring the {domain}"))
        if each_image is not None:
            for pair in zip(records, found, strict=True):
                each_image(*pair)
        scores[domain] = score_in_detail(labels, gather_in_order(found))
    return scores
