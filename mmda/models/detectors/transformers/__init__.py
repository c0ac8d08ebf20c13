"""Hugging Face transformers' detectors. That library is imported only when one is built."""

from mmda.models.detectors.transformers.detector import TransformersDetector

__all__ = ["TransformersDetector"]
