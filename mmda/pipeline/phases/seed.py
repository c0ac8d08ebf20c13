"""The first boxes of a run without labels. They stand in for the source's."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from mmengine.dist import is_main_process

from mmda.committee.calibration import FEWEST
from mmda.errors import InputError
from mmda.formats.classes import labels_in
from mmda.formats.problems import listed
from mmda.labellers.labelling import sample_pieces
from mmda.labellers.seed import AS_THEY_ARE, SeedLabeller
from mmda.models.weights.hub import Download, is_hub_name
from mmda.pipeline.phases.base import PHASES, Run
from mmda.pipeline.phases.label import Label
from mmda.runs.names import labels_file

FEWEST_AN_IMAGE = 0.05  # objects, over all classes


@PHASES.register_module()
class Seed(Label):
    """Labels the target with the model that the run starts from, or without one with the open-vocabulary `model`."""

    def __init__(self, *, run: Run, name: str, model: str, **label: Any) -> None:
        self.model, self.aliases = run.cfg.get("load_from") or model, run.cfg.data.get("aliases") or {}
        if run.start:
            known = labels_in(run.sets.classes, run.start.classes or (), self.aliases)
            if unknown := [own for label, own in enumerate(run.sets.classes) if label not in known]:
                raise InputError(
                    f"Without labels, a run learns only classes that {self.model} has, and {listed(unknown)} is not "
                    f"among {listed(run.start.classes or ['its own, which it does not name'], 20)}. Give an --alias."
                )
        labeller = {"type": SeedLabeller.__name__, "model": self.model, "config": run.cfg.get("load_from_config")}
        labeller |= {"aliases": self.aliases, "precision": run.cfg.precision}
        super().__init__(run=run, name=name, labeller=labeller, file=labels_file(name), **label)

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [labels_file(name)]

    def downloads(self) -> list[Download]:
        remedy = "give a folder with that repository's files by --cfg-options phases.seed.model=FOLDER"
        return [Download(self.model, remedy)] if is_hub_name(self.model) and not self.run.start else []

    def class_names(self) -> list[str]:
        """An open-vocabulary model is asked for any name that an alias gives to one of the run's classes."""
        known = labels_in(self.run.sets.classes, list(self.aliases), self.aliases)
        return [] if self.run.start else [old for old, label in zip(self.aliases, known, strict=True) if label >= 0]

    def work(self) -> None:
        labeller, images = self.build(), self.run.sets.train[self.stream]
        assert isinstance(labeller, SeedLabeller)
        tiling = labeller.model.finder.tiling if self.run.start and self.run.start.is_ours else None
        tiling = tiling or self.run.tiling(images)
        labeller.choose_view(sample_pieces(images.images, tiling))
        if labeller.view != AS_THEY_ARE and is_main_process():
            print(f"{self.model} finds most in the target's images {labeller.view}.", file=sys.stderr)
        found = self.find(labeller, tiling)
        objects = sum(int(np.count_nonzero(own.scores >= self.threshold)) for own in found.values())
        if objects < max(FEWEST, FEWEST_AN_IMAGE * len(found)):
            raise InputError(
                f"{self.model} finds next to nothing: {objects} objects of {listed(self.run.sets.classes)} in "
                f"{len(found)} target images, which is too little to learn from. Label a few of the images, and "
                "give them as --target-labels." + " Or try everyday words for the classes." * (not self.run.start)
            )
        self.write(found)
