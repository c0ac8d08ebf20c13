"""Labellers: original pixels in, scored boxes out. One file each."""

import mmda.compat  # noqa: F401

from mmda.labellers.base import LABELLERS, Labeller
from mmda.labellers.detector import DetectorLabeller
from mmda.labellers.foundation import FoundationLabeller

__all__ = ["LABELLERS", "DetectorLabeller", "FoundationLabeller", "Labeller"]
