"""Scoring a runner's model, at MMEngine's hook points for validation and testing."""

from functools import partial
from itertools import count
from typing import Any

import torch
from mmdet.structures import DetDataSample
from mmengine.hooks import Hook
from mmengine.structures import InstanceData

from mmda.formats import Detections, ImageRecord
from mmda.inference.scores import score_sets


def run_scoring(runner: Any, mode: str) -> dict[str, Any]:
    """`mode` is "val" or "test". Scores are reported, and never choose a checkpoint."""
    runner.call_hook(f"before_{mode}")
    runner.call_hook(f"before_{mode}_epoch")  # where EMAHook puts its average in place
    listening = any(_listens(hook, mode) for hook in runner.hooks)
    each_image = partial(_call_iter_hooks, runner, mode, count()) if listening else None
    scores = score_sets(runner.predictor(), runner.sets.scored, each_image)
    figures = {f"{domain}/{key}": each[key] for domain, each in scores.items() for key in ("AP", "AP50", "AP75")}
    metrics = {name: value for name, value in figures.items() if value is not None}
    runner.log_scalars(metrics, runner.iter)
    runner.call_hook(f"after_{mode}_epoch", metrics=metrics)
    runner.call_hook(f"after_{mode}")
    return scores


def _listens(hook: Hook, mode: str) -> bool:
    points = (f"before_{mode}_iter", f"after_{mode}_iter", "_before_iter", "_after_iter")
    return any(getattr(type(hook), point) is not getattr(Hook, point) for point in points)


def _call_iter_hooks(runner: Any, mode: str, numbers: Any, record: ImageRecord, found: Detections) -> None:
    sample = DetDataSample(metainfo={"img_path": record.path, "ori_shape": (record.height, record.width)})
    sample.gt_instances = _instances(bboxes=record.boxes[~record.crowd], labels=record.labels[~record.crowd])
    sample.pred_instances = _instances(bboxes=found.boxes, scores=found.scores, labels=found.labels)
    batch = {"batch_idx": next(numbers), "data_batch": {"data_samples": [sample]}}
    runner.call_hook(f"before_{mode}_iter", **batch)
    runner.call_hook(f"after_{mode}_iter", **batch, outputs=[sample])


def _instances(**arrays: Any) -> InstanceData:
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    return InstanceData(**{name: each.float() if each.is_floating_point() else each for name, each in tensors.items()})
