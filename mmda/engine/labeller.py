"""The labeller: detection heads on a frozen foundation model, which label the target once."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from mmengine.config import Config, ConfigDict
from mmengine.dist import barrier, is_main_process

from mmda.datasets.batch import Sample
from mmda.datasets.domains import DomainSets
from mmda.datasets.resize import Resize
from mmda.engine.model_file import read_model
from mmda.engine.target_labels import with_labels
from mmda.engine.work_dir import LABELLER, TARGET_LABELS
from mmda.errors import InputError
from mmda.evaluation.predictor import Predictor
from mmda.evaluation.progress_bar import progress_bar
from mmda.evaluation.scores import gather_in_order, own_share
from mmda.formats import Detections, ImageRecord, write_predictions
from mmda.models.foundation.token_dataset import TokenCache, View, token_batch
from mmda.models.layers.boxes import nesting

NESTED = 0.7


def open_tokens(cfg: Config, sets: DomainSets) -> TokenCache | None:
    """The foundation model's tokens, or None if the run has no labeller to train."""
    if not cfg.get("labeller"):
        return None
    if "target" not in sets.train or not cfg.model.get("self_training"):
        raise InputError("A labeller needs target images, and a model.self_training that learns from its boxes.")
    if cfg.labeller.labels:
        with_labels(cfg, sets)  # a bad file is refused before any training
        return None
    for record in sets.train["target"].images:
        if record.name.encode(errors="replace").decode() != record.name:
            raise InputError(f"{record.path!a} cannot be named in {TARGET_LABELS}: its name is not UTF-8. Rename it.")
    if Path(cfg.work_dir, TARGET_LABELS).exists():
        return None
    resize = Resize(**cfg.model.data_preprocessor.resize)
    return TokenCache(
        sets.train["source"].images, sets.train["target"].images, resize, cfg.labeller.cache_gb, _foundation(cfg)
    )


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
    detector, classes = read_model(str(model), cfg.labeller.unsure)
    predictor = Predictor(detector, cfg.optim_wrapper.precision)
    found = []
    for record in progress_bar(own_share(records), "Labelling the target"):
        batch = token_batch([Sample(tokens.read(View(record, tokens.zooms[0])))])
        found.append(without_parts(predictor.detect(batch, (record.height, record.width))))
    found = gather_in_order(found)
    if is_main_process():
        write_predictions(Path(cfg.work_dir, TARGET_LABELS), records, classes, found, sure=cfg.labeller.threshold)
    barrier()


def without_parts(found: Detections) -> Detections:
    """Drop each box that mostly lies in, or mostly covers, a surer one of its class.

    Coarse tokens yield such boxes on parts and groups of objects, and NMS lets them through.
    """
    boxes, kept = torch.from_numpy(found.boxes), np.ones(len(found.scores), bool)
    nested = (nesting(boxes, boxes).numpy() > NESTED) & (found.labels[:, None] == found.labels)
    for number in range(len(kept)):
        kept[number] = not (kept & nested[number])[:number].any()
    return Detections(found.boxes[kept], found.scores[kept], found.labels[kept])


def _foundation(cfg: Config) -> dict:
    return {**cfg.labeller.foundation, "precision": cfg.optim_wrapper.precision}
