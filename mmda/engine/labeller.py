"""The labeller: detection heads on a frozen foundation model, which label the target once."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config, ConfigDict
from mmengine.dist import barrier, is_main_process

from mmda.datasets.batch import Sample
from mmda.datasets.domains import DomainSets
from mmda.datasets.resize import Resize
from mmda.engine.model_file import read_model
from mmda.engine.work_dir import MODEL
from mmda.errors import InputError
from mmda.evaluation.predictor import Predictor
from mmda.evaluation.progress_bar import progress_bar
from mmda.evaluation.scores import gather_in_order, own_share
from mmda.formats import Detections, ImageRecord, LabelSet, match_classes, read_labels, write_predictions
from mmda.models.foundation.token_dataset import TokenCache, token_batch

FOLDER, LABELS = "labeller", "target_labels.json"


def label_target(
    cfg: Config, sets: DomainSets, needed: Sequence[int], fit: Callable[[Config, DomainSets], Any]
) -> Path:
    """The COCO file with the boxes of the target images `needed`. `fit` trains a config, resuming if it can."""
    if cfg.labeller.get("labels"):
        return Path(cfg.labeller.labels)
    path = Path(cfg.work_dir, LABELS)
    missing = not path.exists()
    barrier()  # every rank looks before the first one writes
    if missing:
        records = [sets.train["target"].images[number] for number in needed]
        source = sets.train["source"]
        foundation = {**cfg.labeller.foundation, "precision": cfg.optim_wrapper.precision}
        resize = Resize(**cfg.model.data_preprocessor.resize)
        tokens = TokenCache([*source.images, *records], resize, cfg.labeller.cache_gb, foundation)
        own = labeller_config(cfg, foundation, tokens.model.channels)
        fit(own, DomainSets(sets.classes, {"source": source}, {}, []))
        found = detect(
            Path(own.work_dir, MODEL), tokens, records, cfg.labeller.threshold, foundation["precision"]
        )
        if is_main_process():
            write_predictions(path, records, sets.classes, found)
        barrier()
    return path


def labeller_config(cfg: Config, foundation: dict, channels: int) -> Config:
    """The run's config, with the `labeller` section's model and schedule, for training on the source alone."""
    section, own = copy.deepcopy(cfg.labeller), copy.deepcopy(cfg)
    own.model = section.model
    own.model.data_preprocessor.resize = cfg.model.data_preprocessor.resize
    own.model.backbone.in_channels = channels
    own.optim_wrapper, own.param_scheduler = section.optim_wrapper, section.param_scheduler
    own.train_cfg = ConfigDict(
        type="StepLoop", max_iters=max(round(section.length * cfg.train_cfg.max_iters), 1)
    )
    own.train_dataloader.update(num_workers=0)  # the foundation model runs in the loader, on the device
    own.train_dataloader.dataset = ConfigDict(
        type="TokenDataset", foundation=foundation, cache_gb=section.cache_gb
    )
    own.train_dataloader.sampler.target = 0
    own.default_hooks.logger.title = "Training the labeller"
    own.default_hooks.checkpoint.max_keep_ckpts = 2
    own.work_dir, own.precision = str(Path(cfg.work_dir, FOLDER)), foundation["precision"]
    own.labeller = own.load_from = own.custom_hooks = own.auto_scale_lr = None
    return own


def detect(
    model: Path, tokens: TokenCache, records: Sequence[ImageRecord], threshold: float, precision: str
) -> list[Detections]:
    predictor = Predictor(read_model(str(model), threshold)[0], precision)
    found = [
        predictor.detect(token_batch([Sample(tokens.read(record))]), (record.height, record.width))
        for record in progress_bar(own_share(records), "Labelling the target")
    ]
    return gather_in_order(found)


def with_labels(target: LabelSet, path: Path, classes: Sequence[str]) -> LabelSet:
    """`target` with the boxes in `path`, which a user may have corrected. Other images get none."""
    first = target.images[0]
    folder = first.path.removesuffix(first.name) or None
    labels = match_classes(read_labels(path, folder, format="coco"), classes, drop_others=True)
    labelled = {record.path: record for record in labels.images}
    if strangers := sorted(labelled.keys() - {record.path for record in target.images}):
        raise InputError(f"{path} labels {strangers[0]}, which is not one of the target's images.")
    return replace(target, classes=list(classes), images=[labelled.get(r.path, r) for r in target.images])
