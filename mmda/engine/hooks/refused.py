"""Stock hooks that would do nothing here, or the wrong thing."""

from typing import Any

from mmdet.registry import HOOKS, VISUALIZERS
from mmengine.visualization import Visualizer

from mmda.errors import InputError

_BY_LABELS = "No checkpoint is chosen by its score, as that would use the target's labels."
_REASONS = {
    "CheckpointHook": f"Use AtomicCheckpointHook(interval, max_keep_ckpts). It has no save_best. {_BY_LABELS}",
    "EarlyStoppingHook": _BY_LABELS,
    "LoggerHook": "ProgressHook(interval) writes the log, and the scalars for visualizer.vis_backends.",
    "IterTimerHook": "ProgressHook shows the time.",
    "ParamSchedulerHook": "The loop steps param_scheduler itself.",
    "DistSamplerSeedHook": "The sampler follows the seed and the step.",
    "MeanTeacherHook": "Use model.teacher.",
    "NumClassCheckHook": "The number of classes comes from the data.",
    "NaiveVisualizationHook": "Use DetVisualizationHook.",
    **dict.fromkeys(("YOLOXModeSwitchHook", "PipelineSwitchHook", "SetEpochInfoHook"), "A run has no epochs."),
}


def check_hooks(cfg: Any) -> None:
    hooks = [*(cfg.get("default_hooks") or {}).values(), *(cfg.get("custom_hooks") or ())]
    for hook in filter(None, hooks):
        kind = HOOKS.get(hook["type"])
        if kind is None:
            raise InputError(f"{hook['type']} is not a registered hook. List its module in custom_imports.")
        names = [base.__name__ for base in kind.__mro__]
        if reason := next((_REASONS[name] for name in names if name in _REASONS), None):
            raise InputError(f"{hook['type']} does not work in mmda. {reason}")
        if hook.get("begin_epoch"):
            raise InputError(f"{hook['type']} has a begin_epoch, but a run has no epochs. Use begin_iter.")
        if "DetVisualizationHook" in names and VISUALIZERS.get(cfg.visualizer.type) is Visualizer:
            raise InputError(f"{hook['type']} would draw nothing. Set visualizer.type to DetLocalVisualizer.")
