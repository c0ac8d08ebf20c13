"""A training in a folder of its own."""

import copy
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mmdet.registry import MODELS
from mmengine.dist import barrier, is_main_process
from mmengine.registry import DefaultScope

from mmda.datasets.domain_pair import build_pipeline
from mmda.datasets.domains import DomainSets
from mmda.engine.runner import AdaptationRunner
from mmda.errors import InputError
from mmda.models.detectors.base import Detector
from mmda.pipeline.phases.base import PHASES, Phase, Run
from mmda.pipeline.pseudo_labels import with_pseudo_labels
from mmda.pipeline.resolve import complete
from mmda.pipeline.starting import keep_trained_banks, load_starting_weights
from mmda.runs.checkpoints import list_checkpoints, read_checkpoint
from mmda.runs.identity import LABELS, fingerprint
from mmda.runs.names import CHECKPOINTS, MODEL
from mmda.runs.stored_detector import read_stored
from mmda.runs.work_dir import claim
from mmda.settings.changes import apply_changes
from mmda.settings.check import blaming_the_config


@PHASES.register_module()
class Train(Phase):
    """Trains the run's config with `changes`. Its result is a model file.

    Args:
        changes: Dotted settings, each of which replaces the run's. None removes one.
        title: For its progress bar.
        length: Its steps, as a fraction of the run's.
        start_from: A model file with the run's classes, in place of `load_from`.
        pseudo_labels: For each stream, the `labels` that it learns, with the `threshold` and `unsure` of their scores.
    """

    def __init__(
        self,
        *,
        run: Run,
        name: str,
        changes: Mapping[str, Any] | None = None,
        title: str | None = None,
        length: float = 1,
        start_from: str | None = None,
        pseudo_labels: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        super().__init__(run=run, name=name)
        self.start_from = start_from
        self.pseudo_labels = {stream: own for stream, own in (pseudo_labels or {}).items() if own["labels"]}
        self.cfg = copy.deepcopy(run.cfg)
        apply_changes(self.cfg, changes or {})
        self.title = title
        self.cfg.work_dir = str((run.folder / self.files(name, {})[0]).parent)
        self.cfg.train_cfg.max_iters = max(round(length * self.cfg.train_cfg.max_iters), 1)
        complete(self.cfg, run.sets.classes, run.start if self.cfg.get("load_from") else None)
        self.streams = [stream for stream in run.sets.train if self.cfg.train_dataloader.sampler.get(stream)]
        for own in self.pseudo_labels.values():
            run.learners.setdefault(own["labels"], []).append(self.cfg)

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [f"{name}/{MODEL}", f"{name}/{CHECKPOINTS}"]

    def check(self) -> None:
        """Meet the mistakes of this phase before the earlier ones have taken their time."""
        with DefaultScope.overwrite_default_scope("mmdet"):
            adapter = MODELS.build(self.cfg.model)
            build_pipeline(self.cfg.train_dataloader.dataset.get("pipeline", ()))
        adapter.check_streams(self.streams, self._labelled())
        if self.start_from and self.start_from not in self.run.made:
            load_starting_weights(adapter.detector, read_stored(self.start_from), self.run.sets.classes, {})

    def given_sets(self) -> DomainSets:
        """Its streams, with the pseudo-labels that a user gave."""
        given = {stream: own for stream, own in self.pseudo_labels.items() if own["labels"] not in self.run.made}
        return self._sets(given, quiet=True)

    def _labelled(self) -> bool:
        return all(self.run.sets.train[stream].classes or stream in self.pseudo_labels for stream in self.streams)

    def _sets(self, pseudo_labels: Mapping[str, Mapping[str, Any]], quiet: bool = False) -> DomainSets:
        sets = replace(self.run.sets, train={stream: self.run.sets.train[stream] for stream in self.streams})
        for stream, own in pseudo_labels.items():
            given = own["labels"] not in self.run.made
            sets = with_pseudo_labels(
                sets, stream, **own, data=self.cfg.data if given else {}, given=given, quiet=quiet
            )
        return sets

    def scored(self) -> dict[str, Any]:
        return {}

    def runner(self, checkpoint: dict[str, Any] | None) -> AdaptationRunner:
        """Ready for its next step."""
        sets = replace(self._sets(self.pseudo_labels), scored=self.scored())
        labels = {LABELS.format(stream): fingerprint(sets.train[stream]) for stream in sets.pseudo}
        if checkpoint:
            if any(checkpoint["training"]["identity"].get(key, digest) != digest for key, digest in labels.items()):
                raise InputError(
                    "Cannot resume: the target's pseudo-labels have changed. To train on corrected ones, "
                    "start a run in a new folder with --pseudo-labels FILE (labeller.labels in a config)."
                )
            keep_trained_banks(self.cfg.model, checkpoint["model"])
        with blaming_the_config():
            runner = AdaptationRunner.of(self.cfg, sets)
            runner.title = self.title
            runner.adapter.check_streams(self.streams, self._labelled())
            runner.start(self.run.identity | labels, checkpoint, None if checkpoint else self._starting_weights())
        return runner

    def _starting_weights(self) -> Callable[[Detector], None] | None:
        load = partial(load_starting_weights, classes=self.run.sets.classes)
        if self.start_from:
            return partial(load, stored=read_stored(self.start_from), aliases={})
        if name := self.cfg.get("load_from"):
            stored = self.run.start if self.run.start and self.run.start.name == name else read_stored(name)
            return partial(load, stored=stored, aliases=self.cfg.data.get("aliases") or {})
        return None

    def work(self) -> Any:
        folder = Path(self.cfg.work_dir)
        with claim(folder, resume=True) as newest:
            runner = self.runner(read_checkpoint(newest) if newest else None)
            with closing(runner.visualizer):
                runner.train()
            barrier()
        if is_main_process():
            for _, path in list_checkpoints(folder):
                path.unlink()
