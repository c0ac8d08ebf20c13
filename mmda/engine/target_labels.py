"""Reading the target's pseudo-labels: the labeller's file, or one that a user has corrected."""

from dataclasses import replace
from pathlib import Path

import msgspec
from mmengine.config import Config

from mmda.datasets.domains import DomainSets
from mmda.engine.work_dir import TARGET_LABELS
from mmda.errors import InputError
from mmda.formats import LabelSet, match_classes, read_labels
from mmda.formats.json_file import JsonFile
from mmda.formats.problems import Problems


class _Scored(msgspec.Struct):
    score: float | None = None
    iscrowd: int | bool = 0


def with_labels(cfg: Config, sets: DomainSets) -> LabelSet:
    """The target with its boxes. With a user's file, only the images in it: the others are not known to be empty."""
    path, target = Path(cfg.labeller.labels or Path(cfg.work_dir, TARGET_LABELS)), sets.train["target"]
    folder = target.images[0].path.removesuffix(target.images[0].name)
    labels = match_classes(read_labels(path, folder), sets.classes)
    if labels.format == "coco" and path.is_file():
        _refuse_low_scores(path, cfg.labeller.threshold)
    labelled = {record.path: record for record in labels.images}
    if strangers := sorted(labelled.keys() - {record.path for record in target.images}):
        raise InputError(f"{path} labels {strangers[0]}, which is not one of the target's images.")
    kept = [each for each in target.images if each.path in labelled or not cfg.labeller.labels]
    return replace(target, classes=sets.classes, images=[labelled.get(each.path, each) for each in kept])


def _refuse_low_scores(path: Path, threshold: float) -> None:
    """Every box counts as an object, so the low-scoring ones that `predict` keeps would be learnt as such."""
    boxes = JsonFile(path).items("annotations", _Scored, Problems())
    scores = [box.score for _, box in boxes if box.score is not None and not box.iscrowd]
    if min(scores, default=1) < threshold - 1e-6:
        raise InputError(
            f"{path} has boxes that score as low as {min(scores):.2f}, and each would be learnt as an object. "
            f"Remove those under {threshold} (predict does so with --min-score), or lower labeller.threshold."
        )
