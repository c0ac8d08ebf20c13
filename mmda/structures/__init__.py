"""What passes between the loader, the detectors and the objectives: padded tensors with validity masks.

Shapes, here and in the models:
    B  images in a batch           G  boxes an image, padding included
    H, W  padded image size        R  RoIs or queries an image, padding included
    P  positions, over all levels  A  anchors, over all levels
    C  channels                    K  classes
Boxes are float32 (x1, y1, x2, y2) in pixels of the resized image.
"""

from mmda.structures.batch import EMPTY, IGNORED, PADDING, Boxes, ImageBatch, ScoredBoxes
from mmda.structures.pyramid import Pyramid
from mmda.structures.step import Instances, Step

__all__ = ["EMPTY", "IGNORED", "PADDING", "Boxes", "ImageBatch", "Instances", "Pyramid", "ScoredBoxes", "Step"]
