"""Filling in the settings that the data, the hardware, the starting weights or a resumed run decide."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.config import Config
from mmengine.dist import sync_random_seed

from mmda.datasets.resize import Resize
from mmda.datasets.scale import Scale, choose_scales
from mmda.engine.compiling import choose_compiling
from mmda.engine.runner import batches_of
from mmda.errors import InputError
from mmda.formats import LabelSet
from mmda.models.adaptation.adapter import detector_spec
from mmda.models.detectors.base import detector_class
from mmda.models.precision import choose_precision, default_device
from mmda.models.weights.files import ADAPTOR
from mmda.pipeline.starting import keep_trained_banks
from mmda.runs.model_file import build_detector, stored_spec
from mmda.runs.stored_detector import StoredDetector
from mmda.scoring.average_precision import MOST_DETECTIONS


def resolve(cfg: Config, classes: Sequence[str], start: StoredDetector | None, stored: dict[str, Any] | None) -> None:
    """For the whole run. `stored` is the identity of the run that it resumes."""
    if cfg.randomness.get("seed") is None:
        cfg.randomness.seed = stored["seed"] if stored else int(sync_random_seed())
    if not isinstance(cfg.randomness.seed, int) or not 0 <= cfg.randomness.seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {cfg.randomness.seed!r}.")
    if not isinstance(cfg.train_cfg.max_iters, int) or cfg.train_cfg.max_iters < 1:
        raise InputError(f"The number of steps must be a whole number of 1 or more, not {cfg.train_cfg.max_iters!r}.")
    if stored and cfg.precision == "auto":
        cfg.precision = stored["optim_wrapper"]["precision"]
    if stored and cfg.get("compile") == "auto":
        cfg.compile = stored["compile"]
    elif "compile" in cfg:
        cfg.compile = choose_compiling(cfg.compile, batches_of(cfg), default_device())
    complete(cfg, classes, start)


def complete(cfg: Config, classes: Sequence[str], start: StoredDetector | None) -> None:
    """For each training of the run."""
    set_classes(cfg, classes)
    if start and any(ADAPTOR in key for key in start.state):
        keep_trained_banks(cfg.model, start.spec() or {})
    stored_spec(cfg.model)  # refuse now a model that could not be stored at the end
    cfg.optim_wrapper.precision = choose_precision(cfg.precision, default_device())
    schedulers = cfg.get("param_scheduler") or []
    for scheduler in [schedulers] if isinstance(schedulers, dict) else schedulers:
        if scheduler.setdefault("by_epoch", False):
            raise InputError(f"{scheduler['type']} has by_epoch=True, but a run counts steps and has no epochs.")


def fit_to_data(cfg: Config, streams: Mapping[str, LabelSet]) -> dict[str, Scale]:
    """Each stream's scale, if `scale_from_data` is on. The model takes the last stream's, and room for its boxes."""
    if not cfg.get("scale_from_data"):
        return {}
    scales = choose_scales(streams, Resize(**cfg.model.data_preprocessor.resize))
    cfg.model.data_preprocessor.update([*scales.values()][-1].preprocessor_settings())
    if (boxes := 2 * max(scale.most_objects for scale in scales.values())) > MOST_DETECTIONS:
        detector_class(detector_spec(cfg.model)["type"]).make_room(cfg.model, boxes)
    return scales


def take_scale(cfg: Config, stored: StoredDetector) -> None:
    """What `fit_to_data` chose in the run that wrote `stored`."""
    spec = stored.spec() if stored.is_ours else None
    if spec and spec["data_preprocessor"].get("tiling"):
        cfg.model.data_preprocessor.update({key: spec["data_preprocessor"][key] for key in ("resize", "tiling")})
        if (boxes := build_detector(spec).most_boxes or 0) > MOST_DETECTIONS:
            detector_class(detector_spec(cfg.model)["type"]).make_room(cfg.model, boxes)


def set_classes(cfg: Config, classes: Sequence[str]) -> None:
    detector_class(detector_spec(cfg.model)["type"]).set_classes(cfg.model, len(classes))
