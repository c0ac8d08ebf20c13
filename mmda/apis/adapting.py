"""`adapt`: a preset and a method, pointed at the user's own files."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import mmda.compat  # noqa: F401

from mmengine.config import Config

from mmda.apis.training import StrPath, apply_options, load_config
from mmda.errors import InputError
from mmda.labellers.others import is_model
from mmda.models.backbones.pretrained import BACKBONE_REMEDY
from mmda.models.weights.files import read_weights
from mmda.models.weights.hub import is_hub_name
from mmda.pipeline import driver
from mmda.pipeline.launch import train_in_processes
from mmda.pipeline.starting import take_architecture
from mmda.presets import (
    CONVNEXT,
    DEFAULT_METHOD,
    DEFAULT_PRESET,
    FAMILY_PRESETS,
    PLAIN_PRESET,
    SOURCE_FREE,
    methods,
    preset_config,
)
from mmda.runs.stored_detector import StoredDetector, read_stored
from mmda.settings.changes import apply_changes, look_up

OneSet = StrPath | Mapping[str, Any]
ImageSet = OneSet | Sequence[OneSet]
_BACKBONE_WEIGHTS = "model.backbone.init_cfg.checkpoint"
_RESNET_SETTINGS = r"load_from$|model$|model\.neck($|\.in_channels)|model\.backbone(?!\.(init_cfg|frozen_stages))"
_LENGTHS = ("train_cfg.max_iters", "labeller.length", "default_hooks.checkpoint.interval")


def adapt(
    source: ImageSet | None,
    target: ImageSet | None,
    out: StrPath,
    *,
    source_images: StrPath | None = None,
    target_labels: ImageSet | None = None,
    source_val: ImageSet | None = None,
    target_val: ImageSet | None = None,
    preset: str | None = None,
    method: str = DEFAULT_METHOD,
    iters: int | None = None,
    seed: int | None = None,
    save_every: int | None = None,
    resume: bool = False,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    allow_overlap: bool = False,
    init: StrPath | None = None,
    init_config: StrPath | None = None,
    backbone_weights: StrPath | None = None,
    foundation_weights: StrPath | None = None,
    pseudo_labels: StrPath | None = None,
    labellers: Sequence[OneSet] = (),
    skip_missing: bool = False,
    baseline: StrPath | bool = True,
    gpus: int = 1,
    options: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Train on the labelled `source` and the unlabelled `target`, and return what results.json holds.

    Args:
        source, target, source_val, target_val: A path, or a dict with `labels` or `images` and any
            of `images`, `format`, `split`, `fog` and `where`, or a list of these. The `val` sets are scored at the end.
        target_labels: True labels for some target images, given as those sets are.
            With neither them nor a `source`, the run learns from `init`, or from the names in `classes` alone.
        preset: By default `committee`. With an `init` or another method it is `small`, and an `init` of another
            family keeps its own image size.
        init: A detector to start from: a model.pth, an MMDetection checkpoint, or a transformers model as
            `hf://owner/model` or a folder. `init_config` is the config of a checkpoint that holds none.
        backbone_weights, foundation_weights: Files to use in place of the downloads.
        pseudo_labels: Target boxes, such as a corrected target_labels.json, in place of the labeller's.
        labellers: More labellers to try on the source: models as for `init`, or files of target boxes. A dict has
            one program's boxes for the `target` and for the `source`. "none" drops the default ones.
        skip_missing: Go on without a labeller that cannot be downloaded. `foundation_weights` implies it.
        baseline: The source-only model.pth that the verdict compares with. True trains one. False
            does without, unless the method starts from it.
        gpus: Processes to train with, one a GPU. Without GPUs they share the CPU.
        options: Dotted config settings, applied last.
    """
    method = _method(method, source is not None or target_labels is not None, bool(init or classes))
    if source is None and source_images is not None:
        raise InputError("--source-images needs --source.")
    if init_config is not None and init is None:
        raise InputError("--init-config needs --init.")
    stored = None if init is None else read_stored(_weights_name(init), os.fspath(init_config or ""))
    cfg = _base_config(preset, method, stored, os.fspath(init_config or ""))
    if target is None and cfg.train_dataloader.sampler.target:
        raise InputError(f"The method {method} needs target images: give --target.")
    cfg.name, cfg.work_dir, cfg.resume = method, os.fspath(out), resume
    cfg.data = {
        "classes": classes and list(classes),
        "aliases": dict(aliases or {}),
        "allow_overlap": allow_overlap,
        "verify_images": True,
        "source": {"train": _sets(source, "labels", images=source_images), "val": _sets(source_val, "labels")},
        "target": {"train": _sets(target, "images"), "val": _sets(target_val, "labels")},
    }
    if target_labels is not None:
        cfg.data.target.labelled = _sets(target_labels, "labels")
    if target is not None and not cfg.train_dataloader.sampler.target:
        for own in _as_list(cfg.data.target.train):
            for path in (own[key] for key in ("labels", "images") if key in own and own.get("format") != "cityscapes"):
                if not os.path.exists(path):
                    raise InputError(f"{path} does not exist.")
        print(f"The method {method} does not train on the target's unlabelled images.", file=sys.stderr)
    if init and backbone_weights:
        print("--backbone-weights is not used, as --init holds the backbone's weights.", file=sys.stderr)
    more = [each for each in _as_list(labellers) if each != "none"]
    if (foundation_weights or pseudo_labels or more) and not cfg.get("labeller"):
        raise InputError(
            f"The method {method} has no labeller, so it takes no foundation weights, pseudo-labels or other labellers."
        )
    if labellers and cfg.get("labeller"):
        cfg.labeller.others = [*([] if "none" in _as_list(labellers) else cfg.labeller.others), *map(_labeller, more)]
    if pseudo_labels and more and not (cfg.phases.main.get("others") and all(is_model(_labeller(n)) for n in more)):
        raise InputError("--pseudo-labels takes the place of every labeller. To have them vote, give it as --labeller.")
    if isinstance(baseline, bool) and cfg.train_dataloader.sampler.target and method != SOURCE_FREE:
        cfg.baseline.train = baseline or cfg.baseline.start_from
    settings = {
        "baseline.model": None if isinstance(baseline, bool) else _weights_name(baseline),
        "labeller.foundation.weights": foundation_weights and _weights_name(foundation_weights),
        "labeller.labels": pseudo_labels and os.path.abspath(pseudo_labels),
        "labeller.skip_missing": True if (skip_missing or foundation_weights) and cfg.get("labeller") else None,
        "train_cfg.max_iters": iters,
        "randomness.seed": seed,
        "default_hooks.checkpoint.interval": save_every,
        _BACKBONE_WEIGHTS: None if init or not backbone_weights else _weights_name(backbone_weights),
    }
    cfg.scale_from_data = True
    settings = {key: value for key, value in settings.items() if value is not None} | dict(options or {})
    is_student = method in (DEFAULT_METHOD, SOURCE_FREE) and preset in (None, DEFAULT_PRESET, PLAIN_PRESET)
    if is_student and not init and _suit_convnext(settings):
        cfg.merge_from_dict({"model": Config.fromfile(CONVNEXT)["_convnext"]})
    apply_options(cfg, settings)
    return driver.train(cfg) if gpus == 1 else train_in_processes(cfg, gpus)


def _method(asked: str, labelled: bool, has_classes: bool) -> str:
    if labelled:
        if asked == SOURCE_FREE:
            raise InputError(f"The method {SOURCE_FREE} takes no --source or --target-labels.")
        return asked
    if asked not in (DEFAULT_METHOD, SOURCE_FREE):
        raise InputError(f"The method {asked} needs labels: give --source, --target-labels or both.")
    if not has_classes:
        raise InputError("A run needs something to start from: --source, --target-labels, --init or --classes.")
    return SOURCE_FREE


def _base_config(preset: str | None, method: str, init: StoredDetector | None, init_config: str) -> Config:
    spec = init.spec() if init else None
    family = FAMILY_PRESETS.get(spec["type"]) if spec else None
    # A student alone would score under the committee that it is to improve on.
    with_others = init is None or (init.committee and method == SOURCE_FREE)
    default = DEFAULT_PRESET if with_others and method in methods(DEFAULT_PRESET) else PLAIN_PRESET
    cfg = load_config(preset_config(family or preset or default, method), {"init": None})
    if init is not None:
        take_architecture(cfg, init, init_config)
    if family and preset:  # the detector is the user's, so the preset gives only its image size and length
        theirs, pixels = load_config(preset_config(preset, method)), cfg.model.data_preprocessor
        size = theirs.model.data_preprocessor.resize
        sides = {key: size[key] for key in ("long_side", "short_side")}
        pixels.resize.update(sides if family == "transformers" else size)
        pixels.pad_size_divisor = min(pixels.pad_size_divisor, 32)  # a larger one is the old size's canvas
        for name in _LENGTHS:
            apply_changes(cfg, {name: look_up({"labeller": None, **theirs}, name)})
        apply_changes(cfg, {"phases.main.others": theirs.phases.main.get("others")})
        cfg.meant_for_gpu = theirs.get("meant_for_gpu", False)
    return cfg


def _suit_convnext(settings: Mapping[str, Any]) -> bool:
    """Whether the user's settings and weights leave room for it. Any others are for the preset's ResNet."""
    if any(re.match(_RESNET_SETTINGS, key) for key in settings):
        return False
    name = settings.get(_BACKBONE_WEIGHTS)
    if name is None or ("://" in name and not is_hub_name(name)):
        return name is None
    return "stem.0.weight" in read_weights(name, BACKBONE_REMEDY)["state_dict"]


def _labeller(given: OneSet) -> Any:
    return (
        {key: _weights_name(path) for key, path in given.items()}
        if isinstance(given, Mapping)
        else _weights_name(given)
    )


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _sets(given: ImageSet | None, kind: str, **more: Any) -> Any:
    """A role's settings in a config: one set's, or a list."""
    if given is None:
        return None
    sets = [
        {
            key: os.path.abspath(os.path.expanduser(value)) if key in ("labels", "images") else value
            for key, value in (more | (dict(each) if isinstance(each, Mapping) else {kind: each})).items()
            if value is not None
        }
        for each in _as_list(given)
    ]
    if not sets:
        raise InputError("A list of sets needs at least one.")
    return sets[0] if len(sets) == 1 else sets


def _weights_name(name: StrPath) -> str:
    return os.fspath(name) if is_hub_name(os.fspath(name)) else os.path.abspath(os.path.expanduser(name))
