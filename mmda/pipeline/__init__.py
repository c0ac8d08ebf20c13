"""A run: the driver, and the phases that a config can name."""

import mmda.compat  # noqa: F401

from mmda.pipeline.phases.adapt import Adapt
from mmda.pipeline.phases.audition import Audition
from mmda.pipeline.phases.base import PHASES, Phase
from mmda.pipeline.phases.label import Label
from mmda.pipeline.phases.seed import Seed
from mmda.pipeline.phases.train import Train
from mmda.pipeline.phases.train_heads import TrainHeads

__all__ = ["PHASES", "Adapt", "Audition", "Label", "Phase", "Seed", "Train", "TrainHeads"]
