"""Scoring a detector on labelled sets, with the images shared among the ranks."""

from collections.abc import Mapping
from typing import Any

from mmengine.dist import all_gather_object, get_dist_info

from mmda.evaluation.predictor import Predictor
from mmda.formats import Detections, LabelSet
from mmda.scoring import score_detections


def detect_set(predictor: Predictor, images: LabelSet, title: str) -> list[Detections]:
    """Every rank gets every image's boxes, in the set's order."""
    rank, ranks = get_dist_info()
    paths = [record.path for record in images.images]
    shares = all_gather_object(list(predictor.over_files(paths[rank::ranks], None if rank else title)))
    return [shares[number % ranks][number // ranks] for number in range(len(paths))]


def score_sets(predictor: Predictor, sets: Mapping[str, LabelSet]) -> dict[str, Any]:
    return {
        domain: score_detections(labels, detect_set(predictor, labels, f"Scoring {domain}"))
        for domain, labels in sets.items()
    }
