"""The run's last phase, whose files lie in the run's own folder."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from mmda.errors import InputError
from mmda.pipeline.finish import Clock, finish
from mmda.pipeline.phases.base import PHASES
from mmda.pipeline.phases.train import Train
from mmda.runs.names import CHECKPOINTS, MODEL, RESULTS, STUDENT
from mmda.runs.stored_detector import read_model


@PHASES.register_module()
class Adapt(Train):
    """`Train`, then scores, the verdict against the `baseline` model file, and the report.

    `others` is an `Audition`'s file. The models that passed it join the student in model.pth.
    """

    def __init__(
        self, *, baseline: str | None = None, start_from_baseline: bool = False, others: str | None = None, **train: Any
    ) -> None:
        train.setdefault("start_from", baseline if start_from_baseline else None)
        super().__init__(**train)
        self.baseline, self.others = baseline, others
        if baseline and baseline not in self.run.made:
            found, classes = read_model(baseline)[1], self.run.sets.classes
            if found != classes:
                raise InputError(f"The baseline {baseline} has the classes {found}, but this run has {classes}.")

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
