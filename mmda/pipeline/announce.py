"""What a run says before it trains: its device, what it trains on, and what it left out."""

import sys
from collections.abc import Mapping

import torch
from mmengine.config import Config

from mmda.datasets.domains import DomainSets
from mmda.datasets.resize import Resize
from mmda.datasets.scale import Scale
from mmda.formats import LabelSet, count_boxes, count_frames
from mmda.left_out import describe_left_out, describe_videos
from mmda.models.precision import default_device


def announce(cfg: Config, sets: DomainSets) -> None:
    lines = _device(cfg)
    for stream, images in (sets.given or sets.train).items():
        lines += _set(f"Training on the {stream.replace('_', ' ')}", images)
    for domain, images in sets.scored.items():
        lines += _set(f"To score on the {domain}", images)
    if sets.shared:
        lines.append(
            f"{len(sets.shared)} of the {len(sets.train['target'].images)} target photos are also in the source, "
            f"such as {sets.shared[0][1]}."
        )
    print("\n".join(lines), file=sys.stderr)


def announce_scale(cfg: Config, scales: Mapping[str, Scale]) -> None:
    lines = [] if scales else [f"Images are {_resized(Resize(**cfg.model.data_preprocessor.resize))}."]
    for stream, scale in scales.items():
        crops = f", and seen in crops of {scale.window.long_side}x{scale.window.short_side}" * (scale.tiling.span > 1)
        lines.append(f"The {stream}'s images are {_resized(scale.whole)}{crops}.")
    print("\n".join(lines), file=sys.stderr)


def _resized(size: Resize) -> str:
    how = "stretched to" if not size.keep_ratio else "resized to fit" if size.enlarge else "shrunk to fit"
    if size.zoom > 1:
        how = f"enlarged {size.zoom} times, for their small objects, up to"
    return f"{how} {size.long_side}x{size.short_side}"


def _device(cfg: Config) -> list[str]:
    device, precision = default_device(), cfg.optim_wrapper.precision
    if device.type == "cuda":
        return [f"Device: GPU ({torch.cuda.get_device_name(device)}), {precision}."]
    lines = [f"Device: CPU, {torch.get_num_threads()} threads, {precision}."]
    if cfg.get("meant_for_gpu"):
        cause = "torch finds none" if torch.version.cuda or torch.version.hip else "this build of torch is for CPUs"
        lines.append(
            f"Warning: no usable GPU ({cause}). This preset is meant for one: on a CPU a step takes seconds, "
            f"and there are {cfg.train_cfg.max_iters}. The small preset suits a CPU."
        )
    return lines


def _set(title: str, images: LabelSet) -> list[str]:
    counts = count_boxes(images)
    boxes = f"{sum(counts.values())} boxes of {len(counts)} classes" if images.classes else "no labels"
    split = f", split {images.split}" if images.split else ""
    lines = [f"{title}: {len(images.images)} images, {boxes} ({images.path}{split})."]
    notes = [*describe_videos(count_frames(record.path for record in images.images))]
    notes += [*describe_left_out(images.left_out), *(f"Warning: {warning}" for warning in images.warnings)]
    return lines + [f"  {note}" for note in notes]
