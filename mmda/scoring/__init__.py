"""COCO average precision, and thresholds of best F1, in numpy. Nothing here imports torch."""

from mmda.scoring.average_precision import score_detections
from mmda.scoring.details import score_in_detail
from mmda.scoring.table import format_scores

__all__ = ["format_scores", "score_detections", "score_in_detail"]
