"""The labeller: detection heads on a frozen foundation model, which label the target once."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mmengine.config import Config, ConfigDict
from mmengine.dist import barrier, is_main_process

from mmda.datasets.batch import Sample
from mmda.datasets.domains import DomainSets
from mmda.datasets.resize import Resize
from mmda.engine.model_file import read_model
from mmda.engine.work_dir import LABELLER, TARGET_LABELS
from mmda.errors import InputError
from mmda.evaluation.predictor import Predictor
from mmda.evaluation.progress_bar import progress_bar
from mmda.evaluation.scores import gather_in_order, own_share
from mmda.formats import ImageRecord, LabelSet, match_classes, read_labels, write_predictions
from mmda.models.foundation.token_dataset import TokenCache, token_batch


def open_tokens(cfg: Config, sets: DomainSets) -> TokenCache | None:
    """The foundation model's tokens, or None if the run has no labeller to train."""
    if not cfg.get("labeller"):
        return None
    if "target" not in sets.train or not cfg.model.get("self_training"):
        raise InputError("A labeller needs target images, and a model.self_training that learns from its boxes.")
    if cfg.labeller.labels:
        with_labels(cfg, sets)  # a bad file is refused before any training
        return None
    if Path(cfg.work_dir, TARGET_LABELS).exists():
        return None
    records = [record for images in sets.train.values() for record in images.images]
    return TokenCache(records, Resize(**cfg.model.data_preprocessor.resize), cfg.labeller.cache_gb, _foundation(cfg))


def labeller_config(cfg: Config, tokens: TokenCache) -> Config:
    """The run's config, with the `labeller` section's model and schedule, for training on the source alone."""
    section, own = copy.deepcopy(cfg.labeller), copy.deepcopy(cfg)
    own.model = section.model
    own.model.data_preprocessor.resize = cfg.model.data_preprocessor.resize
    own.model.backbone.in_channels = tokens.model.channels
    own.optim_wrapper, own.param_scheduler = section.optim_wrapper, section.param_scheduler
    own.train_cfg = ConfigDict(type="StepLoop", max_iters=max(round(section.length * cfg.train_cfg.max_iters), 1))
    own.train_dataloader.num_workers = 0  # the foundation model runs in the loader, on the device
    own.train_dataloader.dataset = ConfigDict(
        type="TokenDataset", foundation=_foundation(cfg), cache_gb=section.cache_gb
    )
    own.train_dataloader.sampler.target = 0
    own.default_hooks.logger.title = "Training the labeller"
    own.work_dir, own.precision, own.compile = str(Path(cfg.work_dir, LABELLER)), cfg.optim_wrapper.precision, False
    own.labeller = own.load_from = own.custom_hooks = own.auto_scale_lr = None
    return own


def label_target(cfg: Config, model: Path, tokens: TokenCache, records: Sequence[ImageRecord]) -> None:
    detector, classes = read_model(str(model), cfg.labeller.threshold)
    predictor = Predictor(detector, cfg.optim_wrapper.precision)
    found = [
        predictor.detect(token_batch([Sample(tokens.read(record))]), (record.height, record.width))
        for record in progress_bar(own_share(records), "Labelling the target")
    ]
    found = gather_in_order(found)
    if is_main_process():
        write_predictions(Path(cfg.work_dir, TARGET_LABELS), records, classes, found)
    barrier()


def with_labels(cfg: Config, sets: DomainSets) -> LabelSet:
    """The target with the labeller's boxes, which a user may have corrected. Images not in the file get none."""
    path, target = cfg.labeller.labels or Path(cfg.work_dir, TARGET_LABELS), sets.train["target"]
    folder = target.images[0].path.removesuffix(target.images[0].name)
    labels = match_classes(read_labels(path, folder), sets.classes)
    labelled = {record.path: record for record in labels.images}
    if strangers := sorted(labelled.keys() - {record.path for record in target.images}):
        raise InputError(f"{path} labels {strangers[0]}, which is not one of the target's images.")
    return replace(target, classes=sets.classes, images=[labelled.get(each.path, each) for each in target.images])


def _foundation(cfg: Config) -> dict:
    return {**cfg.labeller.foundation, "precision": cfg.optim_wrapper.precision}
