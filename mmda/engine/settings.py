"""A run's settings: completing them, telling two runs apart, and writing them down."""

import copy
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import get_world_size, sync_random_seed

from mmda.datasets.domains import DomainSets
from mmda.engine.compiling import choose_compiling
from mmda.engine.config_text import config_text, plain
from mmda.engine.files import save_text
from mmda.engine.model_file import detector_config
from mmda.errors import InputError
from mmda.models.precision import choose_precision, default_device

_DECISIVE = (
    "model",
    "labeller",
    "baseline",
    "optim_wrapper",
    "param_scheduler",
    "auto_scale_lr",
    "load_from",
    "compile",
)


def resolve(cfg: Config, sets: DomainSets, stored: dict[str, Any] | None) -> None:
    """Fill in what the data, the hardware or the resumed run decides."""
    cfg.model.roi_head.bbox_head.num_classes = len(sets.classes)
    detector_config(cfg.model)  # refuse now a model that could not be stored at the end
    if cfg.randomness.get("seed") is None:
        cfg.randomness.seed = stored["seed"] if stored else int(sync_random_seed())
    if not isinstance(cfg.randomness.seed, int) or not 0 <= cfg.randomness.seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {cfg.randomness.seed!r}.")
    if not isinstance(cfg.train_cfg.max_iters, int) or cfg.train_cfg.max_iters < 1:
        raise InputError(f"The number of steps must be a whole number of 1 or more, not {cfg.train_cfg.max_iters!r}.")
    if stored and cfg.precision == "auto":
        cfg.precision = stored["optim_wrapper"]["precision"]
    cfg.optim_wrapper.precision = choose_precision(cfg.precision, default_device())
    if stored and cfg.get("compile") == "auto":
        cfg.compile = stored["compile"]
    elif "compile" in cfg:
        cfg.compile = choose_compiling(cfg.compile, batches_of(cfg), default_device())
    schedulers = cfg.get("param_scheduler") or []
    for scheduler in [schedulers] if isinstance(schedulers, dict) else schedulers:
        if scheduler.setdefault("by_epoch", False):
            raise InputError(f"{scheduler['type']} has by_epoch=True, but a run counts steps and has no epochs.")


def batches_of(cfg: Config) -> int:
    """How many batches each rank trains on."""
    return cfg.train_cfg.max_iters * cfg.optim_wrapper.get("accumulative_counts", 1)


def identity_of(cfg: Config, sets: DomainSets) -> dict[str, Any]:
    """All that decides the final weights."""
    loader = plain(cfg.train_dataloader)
    loader.pop("num_workers", None)
    loader["dataset"].pop("cache_gb", None)
    identity = {
        **{key: plain(cfg.get(key)) for key in _DECISIVE},
        "train_dataloader": loader,
        "train_cfg": {key: value for key, value in plain(cfg.train_cfg).items() if key != "val_interval"},
        "seed": cfg.randomness.seed,
        "ranks": get_world_size(),
        "data": sets.fingerprints(),
    }
    (identity["labeller"] or {}).pop("cache_gb", None)
    return json.loads(json.dumps(identity))  # so that a list and a tuple are alike


def settings_digest(identity: dict[str, Any]) -> str:
    """The same for runs that differ only in their seed, and in the files that follow from it."""
    shared = {key: value for key, value in identity.items() if key not in ("seed", "target labels")}
    shared["baseline"] = identity["baseline"]["start_from"]
    if identity["compile"] == "auto":  # whether a machine has a compiler is no setting
        shared["compile"] = False
    return hashlib.sha256(json.dumps(shared, sort_keys=True).encode()).hexdigest()[:12]


def save_config(cfg: Config, path: Path) -> None:
    """Write a config that repeats the run, in any folder. A file of the user's by that name stays."""
    header = "# Written by mmda. To repeat the run: mmda train config.py --work-dir NEW_FOLDER\n"
    if path.exists() and not path.read_bytes().startswith(header.encode()):
        path = path.with_name(f"mmda_{path.name}")
    cfg = copy.deepcopy(cfg)
    for key in ("work_dir", "launcher"):
        cfg.pop(key, None)
    cfg.data.root = os.path.abspath(os.path.expanduser(cfg.data.get("root") or ""))
    del cfg.optim_wrapper["precision"]
    save_text(header + config_text(cfg), path)
