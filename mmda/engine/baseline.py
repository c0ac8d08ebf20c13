"""The source-only model that a run is judged against, and may start from."""

import copy
from collections.abc import Sequence
from pathlib import Path

from mmengine.config import Config

from mmda.engine.model_file import build_detector, read_model
from mmda.engine.work_dir import BASELINE
from mmda.errors import InputError
from mmda.models import DomainAdaptiveFasterRCNN
from mmda.models.weights import ADAPTOR, load_weights


def baseline_config(cfg: Config) -> Config:
    """The run's config with every adaptive part off."""
    own = copy.deepcopy(cfg)
    for part in DomainAdaptiveFasterRCNN.TRAINING_PARTS:
        own.model.pop(part, None)
    own.train_dataloader.sampler.target = 0
    own.train_dataloader.dataset.pipeline = cfg.baseline.pipeline
    own.default_hooks.logger.title = "Training on the source only"
    own.work_dir, own.name = str(Path(cfg.work_dir, BASELINE)), "source"
    own.precision = cfg.optim_wrapper.precision
    own.labeller = own.custom_hooks = None
    if not cfg.get("load_from"):  # trained banks stay, as the weights depend on them
        own.model.backbone.pop("adaptor_stages", None)
        own.model.rpn_head.pop("adaptor", None)
    return own


def check_baseline(cfg: Config, classes: Sequence[str]) -> Path | None:
    """The model file that the config names as its baseline, if any."""
    if not cfg.baseline.model:
        return None
    detector, found = read_model(cfg.baseline.model)
    if found != list(classes):
        raise InputError(f"The baseline {cfg.baseline.model} has the classes {found}, but this run has {classes}.")
    if cfg.baseline.start_from:
        load_weights(build_detector(cfg.model), detector.state_dict(), cfg.baseline.model, optional=(ADAPTOR,))
    return Path(cfg.baseline.model)
