"""A whole run: the source-only baseline and the labeller if the config has them, then the main training."""

import copy
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmda.compat.distributed import process_group

from mmengine.config import Config
from mmengine.dist import barrier, get_world_size, is_main_process

from mmda.datasets.domains import DomainSets, read_domains
from mmda.engine import labeller
from mmda.engine.baseline import baseline_config, check_baseline
from mmda.engine.checkpoints import read_checkpoint
from mmda.engine.config_check import blaming_the_config, check_sections
from mmda.engine.files import save_json
from mmda.engine.finish import Clock, finish, save_model
from mmda.engine.runner import AdaptationRunner, build_sampler
from mmda.engine.settings import identity_of, resolve, save_config
from mmda.engine.target_labels import with_labels
from mmda.engine.work_dir import CONFIG, IDENTITY, MODEL, check_same_run, claim, recorded_identity
from mmda.errors import InputError


def train(cfg: Config) -> dict[str, Any]:
    """Train as `cfg` says, and return the contents of results.json."""
    clock, cfg = Clock(), copy.deepcopy(cfg)
    check_sections(cfg)
    work_dir, resume = Path(cfg.work_dir), cfg.pop("resume", False)
    with process_group(cfg.get("launcher", "none")), claim(work_dir, bool(resume)) as newest:
        sets = read_domains(cfg.data, with_target=bool(cfg.train_dataloader.sampler.target))
        if cfg.data.get("verify_images"):
            sets.verify_images()
        path = Path(resume) if isinstance(resume, str) else newest
        runner, baseline = prepare(cfg, sets, read_checkpoint(path) if path else None)
        with closing(runner.visualizer):
            runner.train()
            results = finish(runner, baseline, clock)
        barrier()
        return results


def prepare(
    cfg: Config, sets: DomainSets, checkpoint: dict[str, Any] | None = None
) -> tuple[AdaptationRunner, Path | None]:
    """Run the early phases. Returns the main training's runner, and the baseline's model file."""
    work_dir = Path(cfg.work_dir)
    earlier = [
        each for each in (checkpoint and checkpoint["training"]["identity"], recorded_identity(work_dir)) if each
    ]
    with blaming_the_config():
        resolve(cfg, sets, earlier[0] if earlier else None)
    identity = identity_of(cfg, sets)
    for stored in earlier:
        check_same_run({key: stored.get(key) for key in identity}, identity)
    baseline = check_baseline(cfg, sets.classes)
    tokens = labeller.open_tokens(cfg, sets)  # before any training: its weights may be missing
    if is_main_process():
        save_config(cfg, work_dir / CONFIG)
        save_json(identity, work_dir / IDENTITY)
    source = DomainSets(sets.classes, {"source": sets.train["source"]}, {}, [])
    if baseline is None and cfg.baseline.train:
        baseline = _run_phase(baseline_config(cfg), source)
    if cfg.baseline.start_from and baseline is not None:
        cfg.load_from = str(baseline)
    if cfg.get("labeller"):
        if tokens is not None:
            model = _run_phase(labeller.labeller_config(cfg, tokens), source)
            needed = build_sampler(cfg, sets, rank=0, world_size=get_world_size()).images_drawn("target")
            labeller.label_target(cfg, model, tokens, [sets.train["target"].images[number] for number in needed])
        sets = replace(sets, train=sets.train | {"target": with_labels(cfg, sets)})
        identity["target labels"] = sets.fingerprints()["target"]
        if checkpoint and checkpoint["training"]["identity"]["target labels"] != identity["target labels"]:
            raise InputError(
                "Cannot resume: the target's pseudo-labels have changed. To train on corrected ones, "
                "start a run in a new folder with --pseudo-labels FILE (labeller.labels in a config)."
            )
    return _build_runner(cfg, sets, identity, checkpoint), baseline


def _run_phase(cfg: Config, sets: DomainSets) -> Path:
    """Train in a folder of the run's, going on from where it stopped. Returns the model file."""
    model = Path(cfg.work_dir, MODEL)
    done = model.exists()
    barrier()  # every rank looks before the first one writes
    if not done:
        with claim(model.parent, resume=True) as newest:
            checkpoint = read_checkpoint(newest) if newest else None
            resolve(cfg, sets, checkpoint and checkpoint["training"]["identity"])
            runner = _build_runner(cfg, sets, identity_of(cfg, sets), checkpoint)
            with closing(runner.visualizer):
                runner.train()
            save_model(runner)
            barrier()
    if is_main_process():
        for path in model.parent.glob("iter_*.pth"):
            path.unlink()
    return model


def _build_runner(
    cfg: Config, sets: DomainSets, identity: dict[str, Any], checkpoint: dict[str, Any] | None
) -> AdaptationRunner:
    if checkpoint:
        check_same_run(checkpoint["training"]["identity"], identity)
    # Loggers and back ends are singletons by name, and two runs can start in one second.
    cfg.experiment_name = cfg.visualizer.name = f"mmda_{os.urandom(4).hex()}"
    with blaming_the_config():
        runner = AdaptationRunner.from_cfg(cfg)
        assert isinstance(runner, AdaptationRunner)
        runner.start(sets, identity, checkpoint)
    return runner
