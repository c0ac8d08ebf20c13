"""What the driver needs of a phase."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import Registry

from mmda.datasets.domains import DomainSets
from mmda.runs.stored_detector import StoredDetector

PHASES = Registry("phase", scope="mmda")


@dataclass
class Run:
    """What every phase of a run shares."""

    cfg: Config  # resolved
    sets: DomainSets
    identity: dict[str, Any]
    start: StoredDetector | None  # what `load_from` names
    made: set[str] = field(default_factory=set)  # the files that its phases make, unlike those that a user gives
    learners: dict[str, list[Config]] = field(default_factory=dict)  # for a file of labels, the trainings on it

    @property
    def folder(self) -> Path:
        return Path(self.cfg.work_dir)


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

    @abstractmethod
    def work(self) -> Any: ...
