"""`adapt`: a preset and a method, pointed at the user's own files."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mmda.apis.checking import check
from mmda.apis.training import StrPath, load_config
from mmda.engine import run
from mmda.pipeline.launch import train_in_processes
from mmda.models.weights.mmdet_files import stored_architecture
from mmda.errors import InputError
from mmda.models.weights.files import HUB, read_weights
from mmda.presets import DEFAULT_METHOD, DEFAULT_PRESET, preset_config

ImageSet = StrPath | Mapping[str, Any]
SHOWN_WARNINGS = 5


def adapt(
    source: ImageSet,
    target: ImageSet | None,
    out: StrPath,
    *,
    source_images: StrPath | None = None,
    source_val: ImageSet | None = None,
    target_val: ImageSet | None = None,
    preset: str = DEFAULT_PRESET,
    method: str = DEFAULT_METHOD,
    iters: int | None = None,
    seed: int | None = None,
    save_every: int | None = None,
    resume: bool = False,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    allow_overlap: bool = False,
    init: StrPath | None = None,
    backbone_weights: StrPath | None = None,
    foundation_weights: StrPath | None = None,
    pseudo_labels: StrPath | None = None,
    baseline: StrPath | bool = True,
    gpus: int = 1,
    options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Train on the labelled `source` and the unlabelled `target`, and return what results.json holds.

    Args:
        source, target, source_val, target_val: A path, or a dict with `labels` or `images` and any
            of `images`, `format`, `split`, `fog` and `where`. The `val` sets are scored at the end.
        init: A Faster R-CNN checkpoint, ours or MMDetection's. Its architecture replaces the preset's.
        backbone_weights, foundation_weights: Files to use in place of the downloads.
        pseudo_labels: Target boxes, such as a corrected target_labels.json, in place of the labeller's.
        baseline: The source-only model.pth that the verdict compares with. True trains one. False
            does without, unless the method starts from it.
        gpus: Processes to train with, one a GPU. Without GPUs they share the CPU.
        options: Dotted config settings, applied last.
    """
    cfg = load_config(preset_config(preset, method))
    if target is None and cfg.train_dataloader.sampler.target:
        raise InputError(f"The method {method} needs target images: give --target.")
    cfg.name, cfg.work_dir, cfg.resume = method, os.fspath(out), resume
    cfg.data = {
        "classes": classes and list(classes),
        "aliases": dict(aliases or {}),
        "allow_overlap": allow_overlap,
        "verify_images": True,
        "source": {"train": _set(source, "labels", images=source_images), "val": _set(source_val, "labels")},
        "target": {"train": _set(target, "images"), "val": _set(target_val, "labels")},
    }
    _show_warnings(cfg.data.source.train)
    for path in (value for key, value in (cfg.data.target.train or {}).items() if key in ("labels", "images")):
        if not os.path.exists(path) and cfg.data.target.train.get("format") != "cityscapes":
            raise InputError(f"{path} does not exist.")  # also under a method that would never read it
    if init is not None:
        _start_from(cfg, _weights_name(init))
    if (foundation_weights or pseudo_labels) and not cfg.get("labeller"):
        raise InputError(f"The method {method} has no labeller, so it takes no foundation weights or pseudo-labels.")
    if baseline is True and cfg.train_dataloader.sampler.target:
        cfg.baseline.train = True
    settings = {
        "baseline.model": None if isinstance(baseline, bool) else _weights_name(baseline),
        "labeller.foundation.weights": foundation_weights and _weights_name(foundation_weights),
        "labeller.labels": pseudo_labels and os.path.abspath(pseudo_labels),
        "train_cfg.max_iters": iters,
        "randomness.seed": seed,
        "default_hooks.checkpoint.interval": save_every,
        "model.backbone.init_cfg.checkpoint": None if init or not backbone_weights else _weights_name(backbone_weights),
    }
    cfg.merge_from_dict({key: value for key, value in settings.items() if value is not None} | dict(options or {}))
    return run.train(cfg) if gpus == 1 else train_in_processes(cfg, gpus)


def _set(given: ImageSet | None, kind: str, **more: Any) -> dict[str, Any] | None:
    if given is None:
        return None
    settings = more | (dict(given) if isinstance(given, Mapping) else {kind: given})
    return {
        key: os.path.abspath(os.path.expanduser(value)) if key in ("labels", "images") else value
        for key, value in settings.items()
        if value is not None
    }


def _show_warnings(settings: Mapping[str, Any]) -> None:
    """What `check` would warn of. Its errors stop the run later, when the sets are read and decoded."""
    reading = dict(settings)
    found = check(reading.pop("labels"), **reading, decode=False)
    warnings = [problem for problem in found["problems"] if problem["severity"] == "warning"]
    for problem in warnings[:SHOWN_WARNINGS]:
        print(f"Warning: {problem['file']}: {problem['message']}", file=sys.stderr)
    if len(warnings) > SHOWN_WARNINGS:
        print(f"{len(warnings)} warnings in all: `mmda check` lists them.", file=sys.stderr)


def _weights_name(name: StrPath) -> str:
    return os.fspath(name) if os.fspath(name).startswith(HUB) else os.path.abspath(os.path.expanduser(name))


def _start_from(cfg: Any, path: str) -> None:
    cfg.load_from = path
    parts = stored_architecture(read_weights(path), path)
    if parts is None:
        return
    cfg.model.data_preprocessor.update(parts.pop("data_preprocessor"))
    if banks := cfg.model.backbone.get("adaptor_stages"):
        if parts["backbone"]["type"] != cfg.model.backbone.type:
            raise InputError(f"SE banks need a ResNet, and {path} has none. Choose another --method.")
        parts["backbone"]["adaptor_stages"] = sorted({*banks, *parts["backbone"].get("adaptor_stages", ())})
    for name, part in parts.items():
        cfg.model[name] = part
