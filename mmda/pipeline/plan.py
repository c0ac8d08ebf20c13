"""From a config's `phases` to those that have work to do, in order.

In a phase's settings, "${a.b}" stands for the config's setting a.b, as it is after --cfg-options, and
"${phases.NAME}" for the file that another phase makes. A phase runs only if `main` needs its file.
"""

import copy
import re
from collections.abc import Mapping
from typing import Any

from mmengine.config import Config
from mmengine.dist import barrier

from mmda.errors import InputError
from mmda.pipeline.phases.adapt import Adapt
from mmda.pipeline.phases.base import PHASES, Phase, Run
from mmda.settings.changes import look_up

MAIN = "main"
_REFERENCE = re.compile(r"\$\{([\w.]+)\}")


def phase_files(cfg: Config) -> list[str]:
    """The patterns of every file that the config's phases could leave."""
    phases = {name: own for name, own in cfg.phases.items() if own}
    return [pattern for name, own in phases.items() for pattern in _kind(own).files(name, own)]


def plan(run: Run) -> tuple[list[Phase], Adapt]:
    """The early phases that are not done, and the main one."""
    planner = _Planner(run)
    main = planner.build(MAIN, dict(run.cfg.phases.get(MAIN) or {"type": "Adapt"}))
    if not isinstance(main, Adapt):
        raise InputError(f"phases.{MAIN} must be of type Adapt.")
    barrier()  # every rank looks at the files before the first one writes
    return planner.early, main


class _Planner:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.early: list[Phase] = []
        self.results: dict[str, str | None] = {}
        self.open: list[str] = []

    def result(self, name: str) -> str | None:
        """The phase's file: the one that is `given`, or its own, or None if it is not `wanted`."""
        if name in self.open:
            raise InputError(f"These phases need each other: {', '.join(self.open[self.open.index(name) :])}.")
        if name not in self.results:
            self.results[name] = self._result(name, dict(look_up(self.run.cfg, f"phases.{name}") or {"wanted": False}))
        return self.results[name]

    def _result(self, name: str, settings: dict[str, Any]) -> str | None:
        if given := self.expand(settings.pop("given", None)):
            return str(given)
        if not self.expand(settings.pop("wanted", True)) or not _kind(settings).is_needed(self.run, settings):
            return None
        path = self.run.folder / _kind(settings).files(name, settings)[0]
        if str(path) in self.run.made:
            raise InputError(f"Two phases write {path}.")
        self.run.made.add(str(path))
        if not path.exists():
            self.early.append(self.build(name, settings))
        return str(path)

    def build(self, name: str, settings: dict[str, Any]) -> Phase:
        self.open.append(name)
        own = self.expand({key: value for key, value in settings.items() if key != "type"})
        self.open.pop()
        return _kind(settings)(run=self.run, name=name, **own)

    def expand(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self.expand(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.expand(item) for item in value)
        if not (match := isinstance(value, str) and _REFERENCE.fullmatch(value)):
            return value
        section, _, name = match[1].partition(".")
        return self.result(name) if section == "phases" else copy.deepcopy(look_up(self.run.cfg, match[1]))


def _kind(settings: Mapping[str, Any]) -> type[Phase]:
    kind = PHASES.get(str(settings.get("type")))
    if kind is None:
        raise InputError(f"{settings.get('type')!r} is not a kind of phase. Known: {', '.join(PHASES.module_dict)}.")
    return kind
