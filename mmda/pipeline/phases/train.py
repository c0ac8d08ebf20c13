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
from mmda.models.backbones.pretrained import BACKBONE_REMEDY
from mmda.models.detectors.base import Detector
from mmda.models.weights.hub import Download, is_hub_name
from mmda.pipeline.announce import announce_scale
from mmda.pipeline.phases.base import PHASES, Phase, Run
from mmda.pipeline.resolve import complete, fit_to_data
from mmda.pipeline.starting import keep_trained_banks, load_starting_weights
from mmda.runs.checkpoints import list_checkpoints, read_checkpoint
from mmda.runs.identity import LABELS, fingerprint
from mmda.runs.migrations import kept_unlisted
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
        drawn = self.cfg.train_dataloader.sampler
        if run.sets.lead == "source" and not drawn.get("source"):
            raise InputError(f"The run has a source, so a batch of its phase {name} needs 1 or more source images.")
        self.streams = [stream for stream in run.sets.train if stream == run.sets.lead or drawn.get(stream)]

    @staticmethod
    def files(name: str, settings: Mapping[str, Any]) -> list[str]:
        return [f"{name}/{MODEL}", f"{name}/{CHECKPOINTS}"]

    def downloads(self) -> list[Download]:
        start = (self.cfg.model.get("backbone") or {}).get("init_cfg")
        name = start.get("checkpoint", "") if isinstance(start, Mapping) else ""
        fresh = not (self.start_from or self.cfg.get("load_from"))
        return [Download(name, BACKBONE_REMEDY)] if fresh and is_hub_name(name) else []

    def check(self) -> None:
        with DefaultScope.overwrite_default_scope("mmdet"):
            adapter = MODELS.build(self.cfg.model)
            build_pipeline(self.cfg.train_dataloader.dataset.get("pipeline", ()))
        adapter.check_streams(self.streams, self._labelled())
        if self.start_from and self.start_from not in self.run.made:
            load_starting_weights(adapter.detector, read_stored(self.start_from), self.run.sets.classes, {})

    def class_names(self) -> list[str]:
        given = {stream: own for stream, own in self.pseudo_labels.items() if own["labels"] not in self.run.made}
        return [name for own in self._sets(given, {}, quiet=True).all() for name in own.original_classes]

    def _labelled(self) -> bool:
        return all(self.run.sets.train[stream].classes or stream in self.pseudo_labels for stream in self.streams)

    def _sets(
        self, pseudo_labels: Mapping[str, Mapping[str, Any]], resumed: Mapping[str, Any], quiet: bool = False
    ) -> DomainSets:
        sets = replace(self.run.sets, train={stream: self.run.sets.train[stream] for stream in self.streams})
        for stream, own in pseudo_labels.items():
            keep = kept_unlisted(resumed.get(LABELS.format(stream)), len(sets.train[stream].images))
            sets = self.run.pseudo_labelled(sets, stream, **own, quiet=quiet, keep_unlisted=keep)
        return sets

    def scored(self) -> dict[str, Any]:
        return {}

    def runner(self, checkpoint: dict[str, Any] | None) -> AdaptationRunner:
        """Ready for its next step."""
        resumed = checkpoint["training"]["identity"] if checkpoint else {}
        sets = replace(self._sets(self.pseudo_labels, resumed), scored=self.scored())
        sets.scales = fit_to_data(self.cfg, sets.train)
        if self.title is None and is_main_process():
            announce_scale(self.cfg, sets.scales)
        labels = {LABELS.format(stream): fingerprint(sets.train[stream]) for stream in sets.pseudo}
        if checkpoint:
            if any(resumed.get(key, digest) != digest for key, digest in labels.items()):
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
