"""Thresholds by class.

They apply to an image's final boxes. Faint boxes also choose the tiles' scale and add to a committee's vote, so a model
that dropped them early would not give the boxes on which the thresholds were found.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from mmda.committee.vote import MIN_SCORE
from mmda.errors import InputError
from mmda.formats.files import StrPath
from mmda.formats.problems import listed
from mmda.inference.found_thresholds import read_thresholds
from mmda.runs.stored_detector import StoredDetector, build_stored

Thresholds = Mapping[str, float] | StrPath | None  # a path is a run's, or that of the JSON of `mmda score`


def class_thresholds(
    given: Thresholds, model: str, classes: Sequence[str], is_committee: bool, wanted: Sequence[str] | None = None
) -> dict[str, float]:
    """Read and checked. `classes` are the model's, and `wanted` the only ones that it is to find."""
    wanted = wanted or classes
    if isinstance(given, str | os.PathLike):
        found = read_thresholds(given, model, is_committee)
        given = {name: score for name, score in found.items() if name in wanted or name not in classes}
        if others := [name for name in wanted if name not in given]:
            print(f"No threshold was found for {listed(others, 5)}: the lowest score applies.", file=sys.stderr)
    if not isinstance(given, Mapping | None):
        raise InputError(f"thresholds is {given!r}. Give a score for each class, as in {{'car': 0.6}}, or a path.")
    if unknown := [name for name in given or () if name not in wanted]:
        raise InputError(f"There is a threshold for {unknown[0]!r}, but {model} finds only {listed(wanted, 20)}.")
    return {name: _checked(score, f"The threshold of {name!r}") for name, score in (given or {}).items()}


def lowest_scores(
    stored: StoredDetector, min_score: float | None, thresholds: Mapping[str, float]
) -> tuple[float, float | None]:
    """That of the classes without a threshold, and that down to which the model must look, or None for its own."""
    own = MIN_SCORE if stored.committee else build_stored(stored)[0].min_score
    others = own if min_score is None else _checked(min_score, "The lowest score")
    # A hair under, as some families keep only what is above their limit.
    lowest = min([others, *(score * (1 - 1e-6) for score in thresholds.values() if score < own)])
    return others, lowest if lowest < own else None


def by_label(thresholds: Mapping[str, float], classes: Sequence[str], others: float) -> np.ndarray:
    """In float32, as scores are."""
    return np.array([thresholds.get(name, others) for name in classes], np.float32)


def _checked(score: Any, what: str) -> float:
    if isinstance(score, bool) or not isinstance(score, Real) or not 0 <= float(score) <= 1:
        raise InputError(f"{what} must be from 0 to 1, not {score!r}.")
    return float(score)
