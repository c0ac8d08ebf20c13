"""Scoring a checkpoint under a config, as tools/test.py does."""

import copy
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process

from mmda.committee.files import build_finder
from mmda.datasets.domains import DomainSets, read_scored
from mmda.engine.hooks.refused import check_hooks
from mmda.engine.runner import AdaptationRunner
from mmda.errors import InputError
from mmda.formats.classes import renamed, tidy
from mmda.inference.scores import score_sets
from mmda.models.adaptation.adapter import TRAINING_SETTINGS
from mmda.models.allocator import keeping_freed_memory
from mmda.models.precision import choose_precision, default_device
from mmda.models.weights.files import load_weights
from mmda.pipeline.plan import phase_files
from mmda.pipeline.resolve import set_classes, take_scale
from mmda.pipeline.results import results_content
from mmda.runs.migrations import upgrade_config
from mmda.runs.names import RESULTS, TEST_RESULTS
from mmda.runs.ownership import refuse_foreign
from mmda.runs.saving import save_json
from mmda.runs.stored_detector import UNUSED_PARTS, read_stored
from mmda.runs.work_dir import run_files
from mmda.settings.changes import apply_changes
from mmda.settings.check import blaming_the_config, check_sections

_TRAINING = ("train_cfg", "train_dataloader", "optim_wrapper", "param_scheduler")


def evaluate_checkpoint(cfg: Config, checkpoint: str) -> dict[str, Any]:
    """The config gives the model, and the checkpoint its weights and class names."""
    started, cfg = time.perf_counter(), copy.deepcopy(cfg)
    upgrade_config(cfg)
    check_sections(cfg)
    folder = Path(cfg.work_dir)
    path = folder / (TEST_RESULTS if set(run_files(folder, phase_files(cfg))) - {RESULTS} else RESULTS)
    refuse_foreign([path])
    stored = read_stored(checkpoint)
    classes = stored.classes or cfg.data.get("classes")
    if not classes:
        raise InputError(f"{checkpoint} does not name its classes. List them, in its order, as data.classes.")
    aliases = cfg.data.get("aliases") or {}
    # A model that was trained under these aliases has their new names already.
    names = [name if name in aliases.values() else renamed(tidy(name), aliases) for name in classes]
    merged = list(dict.fromkeys(names))
    sets = DomainSets(merged, {}, read_scored(cfg.data, merged))
    if not sets.scored:
        raise InputError("The config has nothing to score: neither data.source.val nor data.target.val.")
    apply_changes(cfg, dict.fromkeys([*_TRAINING, *(f"model.{key}" for key in TRAINING_SETTINGS)]))
    with blaming_the_config():
        check_hooks(cfg)
        set_classes(cfg, classes)
        if cfg.get("scale_from_data"):
            take_scale(cfg, stored)
        runner = AdaptationRunner.of(cfg, sets)
    runner.labels = [merged.index(name) for name in names]
    load_weights(runner.adapter.detector, stored.state, checkpoint, optional=UNUSED_PARTS)
    with closing(runner.visualizer), keeping_freed_memory():
        results = results_content(cfg, sets, runner.test(), choose_precision(cfg.precision, default_device()))
        if stored.committee:
            scores = score_sets(build_finder(stored, precision=cfg.precision, labels=runner.labels), sets.scored)
            results |= {"scores": scores, "student_scores": results["scores"]}
    results |= {"checkpoint": checkpoint, "timing": {"total_seconds": time.perf_counter() - started}}
    if is_main_process():
        save_json(results, path)
    return results
