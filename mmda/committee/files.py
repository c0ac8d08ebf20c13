"""A committee in a model file: the student's own file, with the other members under `committee`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mmda.committee.members import Committee, Member, of_pixels
from mmda.committee.vote import MODEL_POWER, ClassMap
from mmda.errors import InputError
from mmda.inference.finder import Finder
from mmda.inference.predictor import Predictor
from mmda.models.detectors.base import Detector
from mmda.runs.stored_detector import StoredDetector, build_stored, from_content


def committee_content(members: Sequence[Member], others: Sequence[StoredDetector]) -> dict[str, Any]:
    """`members` starts with the student, and `others` has the rest's detectors."""
    return {
        "power": MODEL_POWER,
        "maps": [[asdict(each) for each in own.maps] for own in members],
        "others": [
            {"name": Path(own.name).name, "model": own.spec(), "classes": own.classes, "state_dict": dict(own.state)}
            for own in others
        ],
    }


def stored_members(stored: StoredDetector, min_score: float | None) -> list[tuple[Detector, list[ClassMap]]]:
    """The student first. A higher `min_score` is for the vote's result, to which each member's faint boxes add."""
    student, classes = build_stored(stored, min_score)
    student.set_min_score(min(student.min_score, type(student).min_score) if min_score else student.min_score)
    content: Mapping[str, Any] = stored.committee or {}
    try:
        maps = [[ClassMap(**each) for each, _ in zip(own, classes, strict=True)] for own in content["maps"]]
        others = [from_content(own, f"{stored.name} ({own['name']})") for own in content["others"]]
        return list(zip([student, *(build_stored(own)[0] for own in others)], maps, strict=True))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{stored.name} does not describe a committee: {error}") from error


def stored_power(stored: StoredDetector) -> int:
    if (power := (stored.committee or {}).get("power")) not in (1, 2):
        raise InputError(f"{stored.name} does not describe a committee: its vote has the power {power!r}.")
    return power


def build_finder(
    stored: StoredDetector, min_score: float | None = None, precision: str = "auto", labels: Sequence[int] = ()
) -> Finder:
    """Whatever the file holds. `labels` gives each of its classes another label, or -1 to drop its boxes."""
    if not stored.committee:
        return Predictor(build_stored(stored, min_score)[0], precision, labels or None)
    pairs = [(Predictor(detector, precision), maps) for detector, maps in stored_members(stored, min_score)]
    members = [Member("", of_pixels(predictor.look), maps) for predictor, maps in pairs]
    return Committee(pairs[0][0], members, stored_power(stored), min_score, labels)
