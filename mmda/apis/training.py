"""Training and testing from a config, as tools/train.py and tools/test.py do."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmda.compat.config_names import expand_config_name
from mmda.compat.distributed import process_group

from mmengine.config import Config

from mmda.errors import InputError
from mmda.models.adaptation.adapter import detector_spec
from mmda.pipeline import driver
from mmda.pipeline.evaluate import evaluate_checkpoint
from mmda.pipeline.starting import take_architecture
from mmda.presets import FAMILY_PRESETS
from mmda.runs.stored_detector import read_stored
from mmda.settings.check import blaming_the_config

StrPath = str | os.PathLike[str]


def load_config(config: StrPath, options: Mapping[str, Any] | None = None) -> Config:
    """Read a config file or an `mmda::` name, then apply dotted `options` as --cfg-options does."""
    path = expand_config_name(os.fspath(config))
    if not os.path.isfile(path):
        raise InputError(f"There is no config file {path}.")
    with blaming_the_config():
        cfg, options = Config.fromfile(path), dict(options or {})
        init, init_config = (options.pop(key, cfg.pop(key, None)) for key in ("init", "init_config"))
        if init is True:
            raise InputError(f"{config} takes its detector from a file: name that as init.")
        if init and options.get("load_from", cfg.get("load_from")):
            raise InputError("The config has both init and load_from. init brings the weights too.")
        if init and detector_spec(cfg.model)["type"] not in FAMILY_PRESETS:
            raise InputError("This config spells its architecture out, which init would replace. Use load_from.")
        if init:  # first, so that the options reach the settings that it brings
            take_architecture(cfg, read_stored(os.fspath(init), init_config), init_config)
        apply_options(cfg, options)
    for key in [key for key in cfg if key.startswith("_")]:
        cfg.pop(key)  # a file's own variables, already used up
    cfg.setdefault("name", Path(path).stem)
    cfg.setdefault("work_dir", os.path.join("work_dirs", Path(path).stem))
    return cfg


def apply_options(cfg: Config, options: Mapping[str, Any]) -> None:
    """An image size that a user sets stands, unless they ask for `scale_from_data` beside it."""
    sized = any(key.startswith("model.data_preprocessor.resize") for key in options) and cfg.get("scale_from_data")
    cfg.merge_from_dict({**({"scale_from_data": False} if sized else {}), **options})


def train(config: StrPath, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Run a config to its end, and return what results.json holds."""
    return driver.train(load_config(config, options))


def evaluate(config: StrPath, checkpoint: StrPath, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Score a checkpoint, ours or MMDetection's, on the config's `val` sets."""
    cfg = load_config(config, options)
    if "work_dir" not in (options or {}):
        cfg.work_dir = os.path.join(cfg.work_dir, "test")
    with process_group(cfg.get("launcher", "none")):
        return evaluate_checkpoint(cfg, os.fspath(checkpoint))
