"""A runner's state as a checkpoint, and back. Hooks see it in MMEngine's form, and may add to it."""

from typing import Any

from mmda.runs.model_file import model_content


def model_file(runner: Any) -> dict[str, Any]:
    """The finished model, if the run ended now."""
    return _split(runner)[0]


def checkpoint_of(runner: Any, step: int) -> dict[str, Any]:
    model, rest, from_hooks = _split(runner)
    training = {
        "step": step,
        "seconds": runner.train_loop.seconds,
        "identity": runner.identity,
        "state_dict": rest,
        "optimizer": runner.optim_wrapper.state_dict(),
        "schedulers": [scheduler.state_dict() for scheduler in runner.param_schedulers],
        "history": runner.history,
        "hooks": from_hooks,
    }
    return model | {"training": training}


def restore(runner: Any, checkpoint: dict[str, Any]) -> None:
    training, prefix = checkpoint["training"], runner.adapter.finished_prefix
    state = {prefix + key: value for key, value in checkpoint["state_dict"].items()} | training["state_dict"]
    seen = {"meta": {"iter": training["step"]}, **training["hooks"], "state_dict": state}
    runner.call_hook("after_load_checkpoint", checkpoint=seen)
    runner.adapter.load_state_dict(seen["state_dict"])
    runner.optim_wrapper.load_state_dict(training["optimizer"])
    for scheduler, own in zip(runner.param_schedulers, training["schedulers"], strict=True):
        scheduler.load_state_dict(own)
    runner.train_loop.iter, runner.train_loop.seconds = training["step"], training["seconds"]
    runner.history = training["history"]


def _split(runner: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """A model file, the adapter's other tensors, and what the hooks added."""
    seen = {"meta": {"iter": runner.iter}, "state_dict": runner.adapter.state_dict()}
    runner.call_hook("before_save_checkpoint", checkpoint=seen)
    state, prefix = seen.pop("state_dict"), runner.adapter.finished_prefix
    finished = {key.removeprefix(prefix): state.pop(key) for key in list(state) if key.startswith(prefix)}
    return model_content(runner.cfg.model, runner.sets.classes, finished), dict(state), seen
