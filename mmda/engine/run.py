"""A whole training run, from a config to model.pth and results.json."""

import copy
import os
import time
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import get_world_size, is_main_process, sync_random_seed

from mmda.compat.distributed import join_process_group
from mmda.datasets.domains import DomainSets, read_domains
from mmda.engine.checkpoints import read_checkpoint
from mmda.engine.config_text import config_text, plain
from mmda.engine.files import save_text
from mmda.engine.model_file import detector_config
from mmda.engine.runner import AdaptationRunner
from mmda.engine.work_dir import CONFIG, check_same_run, claim
from mmda.errors import InputError
from mmda.models.precision import choose_precision, default_device


def train(cfg: Config) -> dict[str, Any]:
    """Train as `cfg` says, and return the contents of results.json."""
    started = time.perf_counter()
    cfg = copy.deepcopy(cfg)
    join_process_group(cfg.get("launcher", "none"))
    work_dir, resume = Path(cfg.work_dir), cfg.pop("resume", False)
    with claim(work_dir, bool(resume)) as newest:
        sets = read_domains(cfg.data, with_target=bool(cfg.train_dataloader.sampler.target))
        if cfg.data.get("verify_images") and is_main_process():
            sets.verify_images()
        path = Path(resume) if isinstance(resume, str) else newest
        runner = build_runner(cfg, sets, read_checkpoint(path) if path else None)
        if is_main_process():
            _save_config(runner.cfg, work_dir / CONFIG)
        runner.train()
        return runner.finish(started)


def build_runner(cfg: Config, sets: DomainSets, checkpoint: dict[str, Any] | None = None) -> AdaptationRunner:
    stored = checkpoint["training"]["identity"] if checkpoint else None
    _resolve(cfg, sets, stored)
    identity = _identity(cfg, sets)
    if stored:
        check_same_run(stored, identity)
    # Loggers and back ends are singletons by name, and two runs can start in one second.
    cfg.experiment_name = cfg.visualizer.name = f"mmda_{os.urandom(4).hex()}"
    runner = AdaptationRunner.from_cfg(cfg)
    assert isinstance(runner, AdaptationRunner)
    runner.prepare(sets, identity, checkpoint)
    return runner


def _resolve(cfg: Config, sets: DomainSets, stored: dict[str, Any] | None) -> None:
    """Fill in what the data, the hardware or the resumed run decides."""
    cfg.model.roi_head.bbox_head.num_classes = len(sets.classes)
    detector_config(cfg.model)  # refuse now a model that could not be stored at the end
    if cfg.randomness.get("seed") is None:
        cfg.randomness.seed = stored["seed"] if stored else int(sync_random_seed())
    if not isinstance(cfg.randomness.seed, int) or not 0 <= cfg.randomness.seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {cfg.randomness.seed!r}.")
    if stored and cfg.precision == "auto":
        cfg.precision = stored["optim_wrapper"]["precision"]
    cfg.optim_wrapper.precision = choose_precision(cfg.precision, default_device())
    schedulers = cfg.get("param_scheduler") or []
    for scheduler in [schedulers] if isinstance(schedulers, dict) else schedulers:
        if scheduler.setdefault("by_epoch", False):
            raise InputError(f"{scheduler.type} has by_epoch=True, but a run counts steps and has no epochs.")


def _identity(cfg: Config, sets: DomainSets) -> dict[str, Any]:
    """All that decides the final weights."""
    loader = plain(cfg.train_dataloader)
    loader.pop("num_workers", None)
    loader["dataset"].pop("cache_gb", None)
    return {
        **{key: plain(cfg.get(key)) for key in ("model", "optim_wrapper", "param_scheduler", "auto_scale_lr", "load_from")},
        "train_dataloader": loader,
        "train_cfg": {key: value for key, value in plain(cfg.train_cfg).items() if key != "val_interval"},
        "seed": cfg.randomness.seed,
        "ranks": get_world_size(),
        "data": sets.fingerprints(),
    }


def _save_config(cfg: Config, path: Path) -> None:
    """Write a config that repeats the run, in any folder. A file of the user's by that name stays."""
    header = "# Written by mmda. To repeat the run: mmda train config.py --work-dir NEW_FOLDER\n"
    if path.exists() and not path.read_bytes().startswith(header.encode()):
        path = path.with_name(f"mmda_{path.name}")
    cfg = copy.deepcopy(cfg)
    for key in ("work_dir", "launcher", "experiment_name"):
        cfg.pop(key, None)
    cfg.data.root = os.path.abspath(os.path.expanduser(cfg.data.get("root") or ""))
    del cfg.visualizer["name"], cfg.optim_wrapper["precision"]
    save_text(header + config_text(cfg), path)
