"""The first boxes of a run without labels. They stand in for the source's."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from mmengine.dist import is_main_process

from mmda.committee.calibration import FEWEST
from mmda.errors import InputError
from mmda.formats.classes import tidy
from mmda.formats.problems import listed
from mmda.labellers.labelling import sample_pieces
from mmda.labellers.seed import AS_THEY_ARE, SeedLabeller
from mmda.models.weights.hub import Download, is_hub_name
from mmda.pipeline.phases.base import PHASES, Run
from mmda.pipeline.phases.label import Label
from mmda.runs.names import labels_file

OWLVIT = "hf://google/owlvit-base-patch32"


def too_few(objects: int, images: int) -> bool:
    """To learn from: under one in four images, up to 20 in all, or under one in 20 images."""
    return objects < max(FEWEST, min(images / 4, 20), images / 20)


@PHASES.register_module()
class Seed(Label):
    """Labels the target with `model`: by default the one that the run starts from, or else OWL-ViT."""

    may_zoom = False  # outside its domain, a detector takes enlarged texture for objects

    def __init__(self, *, run: Run, name: str, model: str | None = None, **label: Any) -> None:
        self.model, self.aliases = model or run.cfg.get("load_from") or OWLVIT, run.cfg.data.get("aliases") or {}
        if not run.start and (strays := [new for new in self.aliases.values() if tidy(new) not in run.sets.classes]):
            raise InputError(f"An alias gives the name {strays[0]}, and the classes are {listed(run.sets.classes)}.")
        self.is_start = self.model == run.cfg.get("load_from")
        labeller = {"type": SeedLabeller.__name__, "model": self.model, "aliases": self.aliases}
        labeller |= {"config": run.cfg.get("load_from_config") if self.is_start else None}
        labeller |= {"precision": run.cfg.precision}
        super().__init__(run=run, name=name, labeller=labeller, file=labels_file(name), **label)

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [labels_file(name)]

    def downloads(self) -> list[Download]:
        remedy = "give a folder with its files by --cfg-options phases.seed.model=FOLDER, and as --labeller"
        return [Download(self.model, remedy)] if is_hub_name(self.model) and not self.is_start else []

    def class_names(self) -> list[str]:
        """An open-vocabulary model is asked for the aliases too."""
        return [] if self.is_start else list(self.aliases)

    def work(self) -> None:
        labeller, images = self.build(), self.run.sets.train[self.stream]
        assert isinstance(labeller, SeedLabeller)
        tiling = labeller.model.finder.tiling or self.run.tiling(images)
        labeller.choose_view(sample_pieces(images.images, tiling))
        if labeller.view != AS_THEY_ARE and is_main_process():
            print(f"{self.model} finds most in the target's images {labeller.view}.", file=sys.stderr)
        found = self.find(labeller, tiling)
        sure = np.concatenate([own.labels[own.scores >= self.threshold] for own in found.values()])
        if too_few(len(sure), len(found)):
            raise InputError(
                f"{self.model} finds next to nothing: {len(sure)} objects of {listed(self.run.sets.classes)} in "
                f"{len(found)} target images, which is too little to learn from. Label a few of the images, and "
                "give them as --target-labels." + " Or try everyday words for the classes." * (not self.is_start)
            )
        rare = [name for label, name in enumerate(self.run.sets.classes) if np.count_nonzero(sure == label) < FEWEST]
        if rare and is_main_process():
            print(f"Warning: {self.model} finds next to nothing of {listed(rare)}.", file=sys.stderr)
        self.write(found)
