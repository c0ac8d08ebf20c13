"""Adapt a detector to target images, from a labelled source, a model (--init) or class names (--classes)."""

import argparse
from functools import partial
from typing import Any

from mmda import apis, presets
from mmda.cli import options, run_options
from mmda.errors import InputError

describe = run_options.describe_results
_SETS = ("source", "target", "target-labels", "source-val", "target-val")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_set, add_file = partial(add, action=options.InOrder), partial(add, action=options.Once)
    add_set("--source", metavar="LABELS", help="the source's label file or folder; may be repeated")
    add_set("--target", metavar="DIR", help="the target's images; no labels are read; may be repeated")
    add_set("--target-labels", metavar="LABELS", help="true labels for some target images; may be repeated")
    add_file("--out", required=True, metavar="DIR", help="where model.pth and results.json go")
    add_set("--source-val", metavar="LABELS", help="labelled source images to score at the end")
    add_set("--target-val", metavar="LABELS", help="labelled target images to score at the end")
    add(
        "--preset",
        choices=presets.presets(),
        help=f"default: {presets.DEFAULT_PRESET}; {presets.PLAIN_PRESET} with --init or another method",
    )
    add(
        "--method",
        default=presets.DEFAULT_METHOD,
        help=f"{', '.join(presets.methods())} (default: %(default)s)",
    )
    add("--iters", type=int, metavar="STEPS", help="the length of the run; every phase scales with it")
    add("--seed", type=int, help="default: 0")
    add("--save-every", type=int, metavar="STEPS", help="steps between checkpoints")
    add("--resume", action="store_true", help="go on from the newest checkpoint in --out")
    add("--gpus", type=int, default=1, metavar="N", help="train in N processes, one a GPU")
    add_file("--init", metavar="MODEL", help=f"the detector to start from: {options.ANY_MODEL}")
    add_file("--init-config", metavar="FILE", help="the MMDetection config of --init, in place of the one inside it")
    add_file("--backbone-weights", metavar="FILE", help="ImageNet weights, in place of the download")
    add_file("--foundation-weights", metavar="FILE", help="DINOv2's model.safetensors, in place of the download")
    add_file("--pseudo-labels", metavar="LABELS", help="target boxes in any format, in place of the labeller's")
    add_set(
        "--labeller",
        metavar="NAME",
        help="one more labeller to try: a model as for --init, or a file of target boxes; none drops the defaults",
    )
    add_set("--labeller-source", metavar="LABELS", help="source boxes from the same program as the --labeller before")
    add("--skip-missing", action="store_true", help="go on without a labeller that cannot be downloaded")
    add_file("--baseline", metavar="MODEL", default=True, help="a source-only model.pth, in place of training one")
    add("--no-baseline", dest="baseline", action="store_false", help="train no source-only model just for the verdict")
    add("--allow-overlap", action="store_true", help="accept photos that are both trained on and scored")
    options.add_class_options(parser)
    run_options.add_cfg_options(parser)
    for name in _SETS:
        options.add_set_options(parser, f"{name}-")


def run(args: argparse.Namespace) -> dict[str, Any]:
    sets = {name.replace("-", "_"): _sets(args, name) or None for name in _SETS}
    names = ("out", "preset", "method", "iters", "seed", "save_every", "resume", "gpus", "init", "init_config")
    settings = {
        name: getattr(args, name)
        for name in (*names, "backbone_weights", "foundation_weights", "pseudo_labels", "baseline", "allow_overlap")
    }
    settings |= {"labellers": _labellers(args), "skip_missing": args.skip_missing}
    return apis.adapt(**sets, **settings, **options.class_options(args), options=run_options.cfg_options(args))


def _labellers(args: argparse.Namespace) -> list[Any]:
    found: list[Any] = []
    for option, value in getattr(args, "in_order", []):
        if option == "labeller":
            found.append(value)
        elif option == "labeller-source":
            if not found or isinstance(found[-1], dict):
                raise InputError("Each --labeller-source follows a --labeller of its own.")
            found[-1] = {"target": found[-1], "source": value}
    return found


def _sets(args: argparse.Namespace, name: str) -> list[dict[str, Any]]:
    return [
        {**reading, "images" if name == "target" and reading["images"] is None else "labels": path}
        for path, reading in options.named_sets(args, name)
    ]
