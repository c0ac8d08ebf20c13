"""From label records to padded batches."""

import mmda.compat  # noqa: F401

from mmda.datasets.domain_pair import DomainPairDataset
from mmda.datasets.sampler import DomainBatchSampler
from mmda.datasets.transforms import Patchwork, ScaleJitter, SeededFlip

__all__ = ["DomainBatchSampler", "DomainPairDataset", "Patchwork", "ScaleJitter", "SeededFlip"]
