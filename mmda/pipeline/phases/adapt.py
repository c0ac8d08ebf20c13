"""The run's last phase, whose files lie in the run's own folder."""

import sys
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from mmdet.registry import MODELS
from mmengine.registry import DefaultScope

from mmda.errors import InputError
from mmda.models.detectors.base import Detector
from mmda.models.weights.files import ADAPTOR
from mmda.pipeline.finish import Clock, finish
from mmda.pipeline.phases.base import PHASES
from mmda.pipeline.phases.train import Train
from mmda.pipeline.starting import check_source_free
from mmda.runs.names import CHECKPOINTS, MODEL, RESULTS, STUDENT
from mmda.runs.stored_detector import read_model


@PHASES.register_module()
class Adapt(Train):
    """`Train`, then scores, the verdict against the `baseline` model file, and the report.

    Without a source, the baseline is the model that the run starts from.
    `others` is an `Audition`'s file. The models that passed it join the student in model.pth.
    """

    def __init__(
        self, *, baseline: str | None = None, start_from_baseline: bool = False, others: str | None = None, **train: Any
    ) -> None:
        super().__init__(**train)
        self.baseline, self.others = baseline, others
        if baseline and baseline not in self.run.made:
            (detector, found), classes = read_model(baseline), self.run.sets.classes
            if found != classes:
                raise InputError(f"The baseline {baseline} has the classes {found}, but this run has {classes}.")
            if start_from_baseline and not self._can_take(detector):
                print(f"The baseline {baseline} has other layers, so it is only compared with.", file=sys.stderr)
                start_from_baseline = False
        if self.run.sets.lead == "target":
            if (self.cfg.get("baseline") or {}).get("train"):
                raise InputError("Without a source there is no baseline to train. Name one as baseline.model.")
            if self.run.start:
                check_source_free(self.run.start, self.run.sets.classes, self.cfg.data.get("aliases") or {})
                self.baseline = baseline or self.run.start.name
        if start_from_baseline and "start_from" not in train:
            self.start_from = baseline

    def _can_take(self, other: Detector) -> bool:
        with DefaultScope.overwrite_default_scope("mmdet"):
            own = MODELS.build(self.cfg.model).detector.state_dict()
        shapes = {key: tensor.shape for key, tensor in other.state_dict().items()}
        return all(shapes.get(key) == tensor.shape for key, tensor in own.items() if ADAPTOR not in key)

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [MODEL, RESULTS, CHECKPOINTS, *[STUDENT] * bool(settings.get("others"))]

    def scored(self) -> dict[str, Any]:
        return self.run.sets.scored

    def work(self, checkpoint: dict[str, Any] | None = None, clock: Clock | None = None) -> dict[str, Any]:
        clock, runner = clock or Clock(), self.runner(checkpoint)
        with closing(runner.visualizer):
            runner.train()
            return finish(self.run, runner, self.baseline, self.others, clock)
