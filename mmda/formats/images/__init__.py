"""Image files: their types, pages, headers and pixels."""

from mmda.formats.images.contrast import to_rgb8
from mmda.formats.images.decoding import decoding_errors
from mmda.formats.images.header import Header, read_header
from mmda.formats.images.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, file_of, is_image, is_video, page_path, video_of
from mmda.formats.images.opening import open_image
from mmda.formats.images.pixels import load_image

__all__ = [
    "IMAGE_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Header",
    "decoding_errors",
    "file_of",
    "is_image",
    "is_video",
    "load_image",
    "open_image",
    "page_path",
    "read_header",
    "to_rgb8",
    "video_of",
]
