"""Scoring a detector on labelled sets, with the images shared among the ranks."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from mmengine.dist import all_gather_object, get_dist_info

from mmda.evaluation.predictor import Predictor
from mmda.formats import LabelSet
from mmda.scoring import score_detections

T = TypeVar("T")


def own_share(items: Sequence[T]) -> Sequence[T]:
    rank, ranks = get_dist_info()
    return items[rank::ranks]


def gather_in_order(results: list[T]) -> list[T]:
    """From each rank's results for its `own_share`, every rank gets all of them, in the items' order."""
    shares = all_gather_object(results)
    return [shares[number % len(shares)][number // len(shares)] for number in range(sum(map(len, shares)))]


def score_sets(predictor: Predictor, sets: Mapping[str, LabelSet]) -> dict[str, Any]:
    scores = {}
    for domain, labels in sets.items():
        paths = [record.path for record in own_share(labels.images)]
        found = gather_in_order(list(predictor.over_files(paths, f"Scoring the {domain}")))
        scores[domain] = score_detections(labels, found)
    return scores
