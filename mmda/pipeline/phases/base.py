"""What the driver needs of a phase."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import Registry

from mmda.datasets.domains import DomainSets
from mmda.datasets.resize import Resize
from mmda.datasets.scale import tiling_for
from mmda.formats import LabelSet
from mmda.models.weights.hub import Download
from mmda.pipeline.pseudo_labels import with_pseudo_labels
from mmda.runs.stored_detector import StoredDetector
from mmda.tiling import Tiling

PHASES = Registry("phase", scope="mmda")


@dataclass
class Run:
    """What every phase of a run shares."""

    cfg: Config  # resolved
    sets: DomainSets
    identity: dict[str, Any]
    start: StoredDetector | None  # what `load_from` names
    made: set[str] = field(default_factory=set)  # the files that its phases make, unlike those that a user gives
    seconds: dict[str, float] = field(default_factory=dict)  # of processor time, for each phase that has worked

    @property
    def folder(self) -> Path:
        return Path(self.cfg.work_dir)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        started = time.process_time()
        yield
        self.seconds[name] = time.process_time() - started

    def pseudo_labelled(self, sets: DomainSets, stream: str, *, labels: str, **settings: Any) -> DomainSets:
        """The aliases and chosen classes apply to a user's file. The run's own has them already."""
        given = labels not in self.made
        data = self.cfg.data if given else {}
        return with_pseudo_labels(sets, stream, labels=labels, data=data, given=given, **settings)

    def examples(self, seeds: Mapping[str, Any] | None = None) -> LabelSet:
        """The source. Without one, the target with its `seeds`: `labels`, a `threshold` and `unsure`."""
        sets = self.sets
        if seeds and seeds["labels"]:
            sets = self.pseudo_labelled(sets, sets.lead, **seeds, quiet=True)
        return sets.train[sets.lead]

    def tiling(self, images: LabelSet) -> Tiling:
        """The scale of their objects, at which labellers look."""
        start = Resize(**self.cfg.model.data_preprocessor.resize)
        return tiling_for(images, start, bool(self.cfg.get("scale_from_data")))


class Phase(ABC):
    """Makes one file. It is built, from its settings, before any phase works: refuse bad ones then."""

    def __init__(self, *, run: Run, name: str) -> None:
        self.run, self.name = run, name

    @staticmethod
    @abstractmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        """Patterns of what it leaves in the run's folder. The first is its result: once that exists, it is done."""

    @staticmethod
    def is_needed(run: Run, settings: Mapping[str, Any]) -> bool:
        return True

    def downloads(self) -> list[Download]:
        """The weights on the hub that it will read."""
        return []

    def check(self) -> None:  # noqa: B027
        """Meet its mistakes before the earlier phases have taken their time."""

    def class_names(self) -> list[str]:
        """Those in the files that a user gave it, before aliases."""
        return []

    @abstractmethod
    def work(self) -> Any: ...
