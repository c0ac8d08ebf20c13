"""Turning mistakes in a config into messages."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from mmengine.config import Config

from mmda.errors import InputError, MmdaError

_REQUIRED = ("data", "model", "train_cfg", "train_dataloader", "optim_wrapper", "phases", "precision")
# MMEngine would accept any other key there, and do nothing with it.
_KNOWN = {
    "data": ("root", "classes", "aliases", "allow_overlap", "verify_images", "source", "target"),
    "train_dataloader": ("dataset", "sampler", "num_workers"),
    "baseline": ("train", "model", "start_from", "pipeline"),
    "labeller": (
        *("labels", "foundation", "model", "cache_gb", "length"),
        *("threshold", "unsure", "optim_wrapper", "param_scheduler"),
        *("others", "audition_images", "skip_missing", "share"),
    ),
}
_HINTS = {
    "batch_size": " The batch is train_dataloader.sampler.source and .target.",
    "persistent_workers": " Workers always last for the whole training.",
}
_SCORING = "The sets to score are data.source.val and data.target.val."
_UNREAD = {
    **{f"{mode}_{part}": _SCORING for mode in ("val", "test") for part in ("dataloader", "evaluator", "cfg")},
    "model_wrapper_cfg": "Set find_unused_parameters if you need it.",
    "init": "Use --init.",
    "init_config": "Use --init-config.",
    "log_processor": "ProgressHook writes the log.",
}
_MISTAKES = (TypeError, ValueError, LookupError, AttributeError, AssertionError, SyntaxError, NameError, ImportError)


def check_sections(cfg: Config) -> None:
    if missing := [name for name in _REQUIRED if not cfg.get(name)]:
        raise InputError(f"The config has no {', '.join(missing)}. Inherit from one of mmda's presets and datasets.")
    for name, hint in _UNREAD.items():
        if cfg.get(name):
            raise InputError(f"mmda does not read {name}. {hint}")
    for section, known in _KNOWN.items():
        if unknown := [key for key in cfg.get(section) or () if key not in known]:
            hint = _HINTS.get(unknown[0], "")
            raise InputError(f"There is no setting {section}.{unknown[0]}. Known: {', '.join(known)}.{hint}")


@contextmanager
def blaming_the_config() -> Iterator[None]:
    """For reading a config and building its parts, where a wrong key or value raises nearly anything."""
    try:
        yield
    except MmdaError:
        raise
    except _MISTAKES as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{type(error).__name__}: {error} (at {place.filename}:{place.lineno})"
        raise InputError(f"The config does not work. {message}") from error
