"""COCO average precision in numpy. Nothing here imports torch."""

from mmda.scoring.average_precision import score_detections
from mmda.scoring.table import format_scores

__all__ = ["format_scores", "score_detections"]
