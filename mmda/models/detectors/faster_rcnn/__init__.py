"""Faster R-CNN on padded batches, under MMDetection's settings and parameter names."""

from mmda.models.detectors.faster_rcnn.detector import BatchedFasterRCNN

__all__ = ["BatchedFasterRCNN"]
