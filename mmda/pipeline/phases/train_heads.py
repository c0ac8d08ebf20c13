"""Training detection heads on a frozen foundation model's tokens."""

from typing import Any

from mmda.labellers.token_dataset import foundation_model
from mmda.pipeline.phases.base import PHASES
from mmda.pipeline.phases.train import Train


@PHASES.register_module()
class TrainHeads(Train):
    """`Train` on a `TokenDataset`, whose foundation model decides the width of the heads' input."""

    def __init__(self, **train: Any) -> None:
        super().__init__(**train)
        dataset = self.cfg.train_dataloader.dataset
        self.cfg.model.backbone.in_channels = foundation_model(dataset.foundation, dataset.precision)[0].channels
