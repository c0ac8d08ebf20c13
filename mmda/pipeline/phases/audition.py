"""Trying other detectors on the source's labels."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mmengine.dist import barrier, is_main_process

from mmda.committee.calibration import Trial, by_name, calibrate, calibrate_on_seeds
from mmda.committee.members import Member, Piece
from mmda.committee.vote import ClassMap, same_classes
from mmda.datasets.parts import sample_parts
from mmda.errors import InputError
from mmda.formats import Detections, ImageRecord, LabelSet
from mmda.formats.problems import listed
from mmda.inference.progress_bar import progress_bar
from mmda.inference.scores import gather_in_order, own_share
from mmda.labellers.others import Entry, is_model, name_of, open_other
from mmda.labellers.others.base import Other
from mmda.labellers.others.box_file import BoxFile
from mmda.models.weights.hub import Download, DownloadError, is_hub_name
from mmda.pipeline.phases.base import PHASES, Phase, Run
from mmda.runs.names import AUDITION, AUDITION_VERSION, check_version
from mmda.runs.saving import save_json

PASS, PROMISE = 30, 15  # AP50 in its best class: on all of the images, and on the first quarter
_REMEDY = (
    "give a folder with that repository's files by --labeller, after --labeller none. "
    "Or go on without it by --skip-missing"
)


@PHASES.register_module()
class Audition(Phase):
    """Writes, for each of `labellers`, how its boxes map to the user's classes, or why it is dropped.

    Args:
        images: The source images to try them on. A run of fewer steps takes as many as it has steps.
        skip_missing: Whether to go on without one that cannot be downloaded.
        seeds: A `Seed` phase's boxes, to try them on where there is no source.
    """

    def __init__(
        self,
        *,
        run: Run,
        name: str,
        labellers: Sequence[Entry],
        images: int,
        skip_missing: bool,
        seeds: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(run=run, name=name)
        self.seeds = seeds if seeds and seeds["labels"] else None
        if isinstance(labellers, str | Mapping) or images < 1:
            raise InputError("An audition needs a list of labellers, and 1 or more images.")
        self.entries = list({name_of(entry): entry for entry in labellers}.values())
        self.images, self.skip_missing = min(images, run.cfg.train_cfg.max_iters), skip_missing
        for own in map(name_of, self.entries):
            if not is_hub_name(own) and not os.path.exists(os.path.expanduser(own)):
                raise InputError(f"The labeller {own} does not exist. A model on the hub is hf://owner/model.")
        self.box_files = {name_of(entry): _open(run, entry) for entry in self.entries if not is_model(entry)}
        for own, other in self.box_files.items():
            if not any(other.covers(record, "source") for record in run.examples().images):
                _untried(own, other, run.sets.classes)

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [AUDITION]

    def downloads(self) -> list[Download]:
        return [Download(own, _REMEDY, not self.skip_missing) for own in map(name_of, self.entries) if is_hub_name(own)]

    def class_names(self) -> list[str]:
        return [name for own in self.box_files.values() if isinstance(own, BoxFile) for name in own.original_classes]

    def work(self) -> None:
        results, examples = [], self.run.examples(self.seeds)
        for entry in self.entries:
            results.append({"name": name_of(entry), "entry": entry, **self._result(entry, examples)})
            if is_main_process():
                print(f"{name_of(entry)}: {results[-1]['reason']}", file=sys.stderr)
        if is_main_process():
            save_json({"format_version": AUDITION_VERSION, "labellers": results}, self.run.folder / AUDITION)
        barrier()

    def _result(self, entry: Entry, examples: LabelSet) -> dict[str, Any]:
        classes, stream = self.run.sets.classes, self.run.sets.lead
        try:
            other = self.box_files.get(name_of(entry)) or _open(self.run, entry)
        except DownloadError:
            if not self.skip_missing:
                raise
            return {"passed": False, "reason": "Left out, as it could not be downloaded.", "classes": {}}
        covered = [record for record in examples.images if other.covers(record, "source")]
        if not covered:
            return _untried(name_of(entry), other, classes)
        parts = sample_parts(replace(examples, images=covered), self.run.tiling(examples), self.images)
        found: dict[int, Detections] = {}
        for numbers, needed in ((range(0, len(parts), 4), PROMISE), (range(len(parts)), PASS)):
            new = [number for number in numbers if number not in found]
            own = progress_bar(own_share([parts[number] for number in new]), f"Trying {Path(name_of(entry)).name}")
            looks: list[Any] = [other.look(Piece(part.load(), part.record.path, part.window)) for part in own]
            found.update(zip(new, gather_in_order(looks), strict=True))
            trials = self._trials(other, [parts[n].labelled for n in found], list(found.values()))
            scores = [trial.ap50 for trial in trials if trial.ap50 is not None]
            if scores and max(scores) < needed:
                break
        passed = max(scores, default=0) >= PASS
        judge = f"the seeds of {len(found)} target" if self.seeds else f"{len(found)} {stream}"
        reason = f"Its best class has {int(max(scores, default=0))} AP50 on {judge} images"
        reason = f"Kept. {reason}." if passed else f"Dropped. {reason}, and needs {PASS}."
        return {"passed": passed, "reason": reason, "classes": _described(trials, classes, other.classes)}

    def _trials(self, other: Other, images: Sequence[ImageRecord], found: Sequence[Detections]) -> list[Trial]:
        classes = self.run.sets.classes
        if not self.seeds:
            return calibrate(images, classes, found, other.classes)
        # Words that a user chose for such a model are meant for it. Their own model's class names may not be.
        names = () if other.is_asked and self.run.start else other.classes
        named = by_name(classes, names, self.run.cfg.data.get("aliases") or {}, other.sure_score)
        return calibrate_on_seeds(images, classes, found, other.classes, other.sure_score, named)


def _open(run: Run, entry: Entry) -> Other:
    return open_other(entry, run.sets, run.cfg.data.get("aliases") or {}, run.cfg.precision)


def _untried(name: str, other: Other, classes: Sequence[str]) -> dict[str, Any]:
    if not set(classes) & set(other.classes):
        raise InputError(
            f"{name} has {listed(other.classes)}, and none of the classes {listed(classes)}. Give aliases. With a "
            "source, you can instead give the same program's boxes for some of its images by --labeller-source."
        )
    maps = same_classes(len(other.classes))
    trials = [Trial(maps[other.classes.index(own)] if own in other.classes else ClassMap()) for own in classes]
    reason = "Kept untried, with its classes by name, as it has no boxes on labelled images."
    return {"passed": True, "reason": reason, "classes": _described(trials, classes, other.classes)}


def _described(trials: Sequence[Trial], classes: Sequence[str], theirs: Sequence[str]) -> dict[str, Any]:
    return {
        name: {"from": [theirs[label] for label in trial.map.sources], "AP50": trial.ap50, "map": asdict(trial.map)}
        for name, trial in zip(classes, trials, strict=True)
    }


def read_audition(path: str | Path) -> list[dict[str, Any]]:
    try:
        content = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    check_version(content, path, AUDITION_VERSION)
    return content["labellers"]


def record_weights(run: Run, path: str, use: str, members: Sequence[Member]) -> None:
    """Add each member's weight on the target, in the `use` "labels" or "model", to the run's own audition."""
    results, weights = read_audition(path), {own.name: own.maps for own in members}
    barrier()  # every rank has read it
    for own in results:
        for name, each in zip(run.sets.classes, weights.get(own["name"], ()), strict=False):
            own["classes"][name][f"weight_in_{use}"] = each.weight
    if is_main_process() and path in run.made:
        save_json({"format_version": AUDITION_VERSION, "labellers": results}, Path(path))
    barrier()


def passed_members(run: Run, path: str, models_only: bool = False) -> list[tuple[Member, Other]]:
    """Those that passed the audition at `path`, ready to look."""
    passed = [own for own in read_audition(path) if own["passed"] and (is_model(own["entry"]) or not models_only)]
    members = []
    for own in passed:
        other = _open(run, own["entry"])
        maps = [ClassMap(**own["classes"][name]["map"]) for name in run.sets.classes]
        members.append((Member(own["name"], other.look, maps), other))
    return members
