"""Sizes past which input is refused. docs/formats.md and docs/images.md list them."""

MB = 1 << 20

JSON_BYTES = 2048 * MB  # BDD100K's largest label file has 1.4 GB
LIST_BYTES = 256 * MB  # a text file that lists a split's images
LABEL_BYTES = 16 * MB  # one image's XML or text file
YAML_BYTES = 1 * MB
YAML_DEPTH = 16
YAML_ALIASES = 100
IMAGE_BYTES = 1024 * MB
IMAGE_PIXELS = 80_000_000  # just under the size at which Pillow starts to warn
IMAGE_PAGES = 20_000  # of one TIFF
FOLDER_DEPTH = 32

# Not refused, but sampled. docs/video.md lists them.
VIDEO_LOOKS = 3600  # frames of one video that are compared
VIDEO_FRAMES = 600  # frames that one set takes from its videos
