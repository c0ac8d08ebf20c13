"""Training detection heads on a frozen foundation model's tokens."""

from typing import Any

from mmda.labellers.token_dataset import FOUNDATION_REMEDY, foundation_model
from mmda.models.weights.hub import Download, is_hub_name
from mmda.pipeline.phases.base import PHASES
from mmda.pipeline.phases.train import Train


@PHASES.register_module()
class TrainHeads(Train):
    """`Train` on a `TokenDataset`, whose foundation model decides the width of the heads' input."""

    def downloads(self) -> list[Download]:
        name = self.cfg.train_dataloader.dataset.foundation.weights
        return [Download(name, FOUNDATION_REMEDY)] if is_hub_name(name) else []

    def check(self) -> None:
        self._fit_width()
        super().check()

    def work(self) -> Any:
        self._fit_width()
        return super().work()

    def _fit_width(self) -> None:
        dataset, backbone = self.cfg.train_dataloader.dataset, self.cfg.model.backbone
        if "in_channels" not in backbone:
            backbone.in_channels = foundation_model(dataset.foundation, dataset.precision)[0].channels
