"""A whole training run, from a config to model.pth and results.json."""

import copy
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import barrier, get_world_size, is_main_process

from mmda.compat.distributed import join_process_group
from mmda.datasets.domains import DomainSets, read_domains
from mmda.engine.checkpoints import read_checkpoint
from mmda.engine.labeller import label_target, with_labels
from mmda.engine.runner import AdaptationRunner, build_sampler
from mmda.engine.settings import identity_of, resolve, save_config
from mmda.engine.work_dir import CONFIG, check_same_run, claim


def train(cfg: Config) -> dict[str, Any]:
    """Train as `cfg` says, and return the contents of results.json."""
    join_process_group(cfg.get("launcher", "none"))
    return _fit(copy.deepcopy(cfg))


def _fit(cfg: Config, sets: DomainSets | None = None) -> dict[str, Any]:
    started = time.perf_counter(), time.process_time()
    work_dir, resume = Path(cfg.work_dir), cfg.pop("resume", False)
    with claim(work_dir, bool(resume)) as newest:
        if sets is None:
            sets = read_domains(cfg.data, with_target=bool(cfg.train_dataloader.sampler.target))
            if cfg.data.get("verify_images") and is_main_process():
                sets.verify_images()
        path = Path(resume) if isinstance(resume, str) else newest
        runner = build_runner(cfg, sets, read_checkpoint(path) if path else None)
        if is_main_process():
            save_config(runner.cfg, work_dir / CONFIG)
        runner.train()
        results = runner.finish(started)
        barrier()
        return results


def build_runner(cfg: Config, sets: DomainSets, checkpoint: dict[str, Any] | None = None) -> AdaptationRunner:
    """Runs the labeller first, if the config has one."""
    stored = checkpoint["training"]["identity"] if checkpoint else None
    resolve(cfg, sets, stored)
    identity = identity_of(cfg, sets)
    if stored:
        check_same_run({key: stored.get(key) for key in identity}, identity)
    if cfg.get("labeller"):
        sets = _with_labeller_boxes(cfg, sets)
        identity["target labels"] = sets.fingerprints()["target"]
    if stored:
        check_same_run(stored, identity)
    # Loggers and back ends are singletons by name, and two runs can start in one second.
    cfg.experiment_name = cfg.visualizer.name = f"mmda_{os.urandom(4).hex()}"
    runner = AdaptationRunner.from_cfg(cfg)
    assert isinstance(runner, AdaptationRunner)
    runner.prepare(sets, identity, checkpoint)
    return runner


def _with_labeller_boxes(cfg: Config, sets: DomainSets) -> DomainSets:
    needed = build_sampler(cfg, sets, rank=0, world_size=get_world_size()).images_drawn("target")
    path = label_target(
        cfg, sets, needed, lambda own, source: _fit(Config(own.to_dict() | {"resume": True}), source)
    )
    return replace(sets, train=sets.train | {"target": with_labels(sets.train["target"], path, sets.classes)})
