"""Making model.pth a committee: the student, and the labellers that see the target too."""

import copy
from dataclasses import replace
from typing import Any

from mmengine.dist import barrier, is_main_process

from mmda.committee.calibration import calibrate_own
from mmda.committee.files import committee_content
from mmda.committee.members import Committee, Member, has_a_vote, of_pixels, weighed
from mmda.committee.vote import MODEL_POWER, ClassMap, same_classes
from mmda.datasets.parts import sample_parts
from mmda.datasets.resize import Resize
from mmda.inference.predictor import Predictor, tiling_of
from mmda.inference.scores import score_sets
from mmda.labellers.labelling import sample_pieces
from mmda.models.weights.files import read_weights
from mmda.pipeline.phases.audition import passed_members, record_weights
from mmda.pipeline.phases.base import Run
from mmda.runs.names import MODEL, STUDENT
from mmda.runs.saving import save_tensors
from mmda.runs.stored_detector import StoredDetector, build_stored, from_content

JOINING = "joining"
CLOSER, ZOOM = "enlarged student", 1.5
IMAGES = 48  # of the source, to fit the student's scores


def join_others(run: Run, audition: str | None, student: Predictor, scores: dict[str, Any]) -> dict[str, Any]:
    """Returns what changes in the results. `scores` are the student's, and model.pth holds it alone so far."""
    with run.timing(JOINING):
        members, detectors = _members(run, audition, student)
        content = read_weights(str(run.folder / MODEL))
        if detectors and (closer := _enlarging(from_content(content, CLOSER))):
            members, detectors = _with_closer_look(members, closer, student.precision), [*detectors, closer]
        barrier()  # every rank has read it
        if is_main_process():
            save_tensors(content, run.folder / STUDENT)
            if detectors:
                save_tensors(content | {"committee": committee_content(members, detectors)}, run.folder / MODEL)
        barrier()
    if not detectors:
        return {}
    return {
        "members": [own.name for own in members],
        "scores": score_sets(Committee(student, members, MODEL_POWER), run.sets.scored),
        "student_scores": scores,
    }


def _members(run: Run, audition: str | None, student: Predictor) -> tuple[list[Member], list[StoredDetector]]:
    """The student and those that keep a vote beside it, and the detectors of the latter."""
    passed = passed_members(run, audition, models_only=True) if audition else []
    others = [(own, other.stored) for own, other in passed if other.stored]
    members = [Member("student", of_pixels(student.look), same_classes(len(run.sets.classes)))]
    if audition and others:
        target = run.sets.train.get("target") or run.sets.train["source"]
        pieces = sample_pieces(target.images, tiling_of(student.detector))
        plain, fitted = members[0].maps, members[0]._replace(maps=_auditioned(run, student))
        first, *rest = weighed([fitted, *(own for own, _ in others)], pieces)
        # Where it votes alone, its scores stay its own.
        maps = [own if _is_shared(n, rest) else plain[n] for n, own in enumerate(first.maps)]
        members = [first._replace(maps=maps), *rest]
        record_weights(run, audition, "model", members)
    detectors = [stored for own, (_, stored) in zip(members[1:], others, strict=True) if has_a_vote(own)]
    return [*filter(has_a_vote, members)], detectors


def _auditioned(run: Run, student: Predictor) -> list[ClassMap]:
    """It learnt hard labels, so it is surer than the calibrated others, and its false boxes would outvote them."""
    if not (source := run.sets.train.get("source")):
        return same_classes(len(run.sets.classes))
    parts = sample_parts(source, tiling_of(student.detector), min(IMAGES, run.cfg.train_cfg.max_iters))
    found = [student.look(part.load()) for part in parts]
    return calibrate_own([part.labelled for part in parts], len(run.sets.classes), found)


def _enlarging(student: StoredDetector) -> StoredDetector | None:
    """The same weights on larger images, for small objects. Beside a download it costs little."""
    spec = copy.deepcopy(student.spec() or {})
    resize = Resize(**spec["data_preprocessor"]["resize"])
    if resize.enlarge or resize.style != "mmdet":  # its size is another library's, and may be the only one it takes
        return None
    sides = {"long_side": int(resize.long_side * ZOOM), "short_side": int(resize.short_side * ZOOM)}
    spec["data_preprocessor"]["resize"].update(sides, zoom=resize.zoom * ZOOM)
    return student._replace(spec=lambda: spec)


def _with_closer_look(members: list[Member], closer: StoredDetector, precision: str) -> list[Member]:
    """It takes half of the student's weight, in the classes that another member votes on."""
    first, *rest = members
    theirs = [own.weight / 2 * _is_shared(label, rest) for label, own in enumerate(first.maps)]
    pairs = list(zip(first.maps, theirs, strict=True))
    look = of_pixels(Predictor(build_stored(closer)[0], precision).look)
    first = first._replace(maps=[replace(own, weight=own.weight - weight) for own, weight in pairs])
    return [first, *rest, Member(CLOSER, look, [replace(own, weight=weight) for own, weight in pairs])]


def _is_shared(label: int, others: list[Member]) -> bool:
    return any(other.maps[label].weight for other in others)
