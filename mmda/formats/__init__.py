"""Label formats and images, read into one record type. Nothing here imports torch."""

from mmda.formats.classes import check_aliases, count_boxes, match_classes
from mmda.formats.discovery.detect import FORMATS
from mmda.formats.images import load_image
from mmda.formats.joining import join_sets
from mmda.formats.overlap import shared_photos
from mmda.formats.predictions import write_predictions
from mmda.formats.read import read_images, read_labels
from mmda.formats.records import ANY_CLASS, Detections, ImageRecord, LabelSet
from mmda.formats.video.timeline import count_frames

__all__ = [
    "ANY_CLASS",
    "FORMATS",
    "Detections",
    "ImageRecord",
    "LabelSet",
    "check_aliases",
    "count_boxes",
    "count_frames",
    "join_sets",
    "load_image",
    "match_classes",
    "read_images",
    "read_labels",
    "shared_photos",
    "write_predictions",
]
