"""A whole run: claim its folder, read its data, then work through its phases."""

import copy
import os
import sys
from pathlib import Path
from typing import Any

from mmda.compat.distributed import process_group

from mmengine.config import Config
from mmengine.dist import barrier, is_main_process

from mmda.datasets.domains import DomainSets, read_domains, read_target_alone
from mmda.engine.hooks.refused import check_hooks
from mmda.formats import check_aliases
from mmda.formats.fingerprints import decoding_errors
from mmda.models.allocator import keeping_freed_memory, release_memory
from mmda.models.weights.hub import fetch
from mmda.pipeline.announce import announce
from mmda.pipeline.finish import Clock
from mmda.pipeline.phases.adapt import Adapt
from mmda.pipeline.phases.base import Run
from mmda.pipeline.plan import phase_files, plan
from mmda.pipeline.resolve import resolve
from mmda.pipeline.starting import starting_classes
from mmda.runs.checkpoints import read_checkpoint
from mmda.runs.identity import check_same_images, check_same_run, identity_of, image_digests
from mmda.runs.migrations import upgrade_config
from mmda.runs.names import CHECKPOINTS, CONFIG, EVIDENCE, IDENTITY, REPORT
from mmda.runs.ownership import refuse_foreign
from mmda.runs.saving import save_config, save_json
from mmda.runs.stored_detector import read_stored
from mmda.runs.work_dir import claim, recorded_identity
from mmda.settings.check import blaming_the_config, check_sections


def train(cfg: Config) -> dict[str, Any]:
    """Train as `cfg` says, and return the contents of results.json."""
    clock, cfg = Clock(), copy.deepcopy(cfg)
    upgrade_config(cfg)
    check_sections(cfg)
    with blaming_the_config():
        check_hooks(cfg)
    folder, resume = Path(cfg.work_dir), cfg.pop("resume", False)
    with (
        process_group(cfg.get("launcher", "none")),
        claim(folder, bool(resume), phase_files(cfg)) as newest,
        keeping_freed_memory(),
    ):
        refuse_foreign(folder / name for name in (IDENTITY, EVIDENCE, REPORT))
        drawn = cfg.train_dataloader.sampler
        if drawn.source:
            sets = read_domains(cfg.data, with_target=bool(drawn.target))
        else:
            sets = read_target_alone(cfg.data, cfg.data.get("classes") or starting_classes(cfg))
        if cfg.data.get("verify_images"):  # so that a truncated one cannot stop the run hours in
            for error in decoding_errors(list(dict.fromkeys(r.path for own in sets.all() for r in own.images))):
                raise error
        path = Path(resume) if isinstance(resume, str) else newest
        checkpoint = read_checkpoint(path) if path else None
        if resume and not checkpoint and Path(cfg.get("load_from") or "").match(CHECKPOINTS) and is_main_process():
            print(f"load_from gives weights only. To go on with its run, use --resume {cfg.load_from}", file=sys.stderr)
        results = run_early_phases(cfg, sets, checkpoint).work(checkpoint, clock)
        barrier()
        return results


def run_early_phases(cfg: Config, sets: DomainSets, checkpoint: dict[str, Any] | None = None) -> Adapt:
    """Everything before the main training, which is returned."""
    folder = Path(cfg.work_dir)
    recorded = recorded_identity(folder, phase_files(cfg))
    earlier = [each for each in (checkpoint and checkpoint["training"]["identity"], recorded) if each]
    name = cfg.get("load_from")
    # A checkpoint has all the weights, but without a source the verdict still compares with the start.
    needed = name and (not checkpoint or os.path.isfile(name) or sets.lead == "target")
    start = read_stored(name, cfg.get("load_from_config")) if needed else None
    with blaming_the_config():
        resolve(cfg, sets.classes, start, earlier[0] if earlier else None)
    images = image_digests(sets.train)
    check_same_images((recorded or {}).get("images", {}), images)
    run = Run(cfg, sets, identity_of(cfg, sets.train, images, sets.classes), start)
    for stored in earlier:
        check_same_run(stored, run.identity)
    with blaming_the_config():
        early, main = plan(run)
        fetch([own for phase in (early if checkpoint else [*early, main]) for own in phase.downloads()])
        for phase in [*early, main][1:]:  # the first meets its mistakes at once
            phase.check()
    names = [name for own in sets.all() for name in own.original_classes]
    names += [name for phase in [*early, main] for name in phase.class_names()]
    if not earlier:
        check_aliases(cfg.data.get("aliases") or {}, [*names, *((start and start.classes) or ())])
    if is_main_process():
        announce(cfg, sets)
        save_config(cfg, folder / CONFIG)
        save_json(run.identity | {"images": images}, folder / IDENTITY)
    for phase in early:
        with run.timing(phase.name):
            phase.work()
        release_memory()
    return main
