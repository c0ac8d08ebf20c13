"""Labelling a stream's images once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from mmengine.dist import barrier, get_world_size, is_main_process

from mmda.engine.runner import build_sampler
from mmda.errors import InputError
from mmda.formats import Detections, load_image, write_predictions
from mmda.inference.progress_bar import progress_bar
from mmda.inference.scores import gather_in_order, own_share
from mmda.labellers import LABELLERS
from mmda.pipeline.phases.base import PHASES, Phase, Run
from mmda.runs.names import labels_file
from mmda.settings.check import blaming_the_config


@PHASES.register_module()
class Label(Phase):
    """Writes the `labeller`'s boxes for the images that the run draws. Those under `threshold` are marked to ignore."""

    def __init__(
        self, *, run: Run, name: str, labeller: dict, threshold: float, stream: str = "target", file: str | None = None
    ) -> None:
        super().__init__(run=run, name=name)
        if stream not in run.sets.train:
            raise InputError(f"A labeller needs {stream} images, but train_dataloader.sampler.{stream} is 0.")
        self.kind, self.settings = LABELLERS.get(labeller["type"]), {k: v for k, v in labeller.items() if k != "type"}
        if self.kind is None:
            raise InputError(f"{labeller['type']} is not a registered labeller. List its module in custom_imports.")
        self.threshold, self.stream = threshold, stream
        self.path = run.folder / (file or labels_file(stream))
        for record in run.sets.train[stream].images:
            if record.name.encode(errors="replace").decode() != record.name:
                raise InputError(f"{record.path!a} cannot be named in {self.path}: its name is not UTF-8. Rename it.")

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [settings.get("file") or labels_file(settings.get("stream", "target"))]

    @staticmethod
    def is_needed(run: Run, settings: Mapping[str, Any]) -> bool:
        """Not where there are real labels."""
        images = run.sets.train.get(settings.get("stream", "target"))
        return not (images and images.classes)

    def work(self) -> None:
        sets = self.run.sets
        with blaming_the_config():
            labeller = self.kind(classes=sets.classes, **self.settings)
        learners = self.run.learners.get(str(self.path), [self.run.cfg])
        samplers = [build_sampler(cfg, sets, rank=0, world_size=get_world_size()) for cfg in learners]
        drawn = sorted({number for sampler in samplers for number in sampler.images_drawn(self.stream)})
        records = [sets.train[self.stream].images[number] for number in drawn]
        own = progress_bar(own_share(records), f"Labelling the {self.stream}")
        found = gather_in_order([_best_first(*labeller([load_image(record.path)])) for record in own])
        if is_main_process():
            write_predictions(self.path, records, sets.classes, found, sure=self.threshold)
        barrier()


def _best_first(found: Detections) -> Detections:
    order = np.argsort(-np.asarray(found.scores), kind="stable")
    return Detections(*(np.asarray(part)[order] for part in (found.boxes, found.scores, found.labels)))
