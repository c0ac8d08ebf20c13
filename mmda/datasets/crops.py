"""Cutting a part out of an image, with its boxes."""

import numpy as np

from mmda.datasets.batch import Sample
from mmda.geometry import area
from mmda.structures import IGNORED

FILL = (124, 116, 104)  # the ImageNet mean
MIN_VISIBLE = 0.3
ON_OBJECTS = 0.75  # of the crops. Most of a large frame is empty


def pick_corner(sample: Sample, frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The x and y of a crop of `frame`, its width and height. One that is larger than the image holds all of it."""
    room = sample.image.shape[1::-1] - frame
    place = rng.random(2)
    if sample.boxes is None or sample.labels is None or (sample.labels < 0).all() or rng.random() >= ON_OBJECTS:
        return place * room
    label = rng.choice(np.unique(sample.labels[sample.labels >= 0]))  # a rare class as often as a common one
    box = rng.choice(sample.boxes[sample.labels == label])
    corner = box[:2] + place * (box[2:] - frame - box[:2])
    return corner.clip(room.clip(max=0), room.clip(min=0))


def cropped(sample: Sample, corner: np.ndarray, frame: np.ndarray) -> Sample:
    (x, y), (width, height) = corner, frame
    return moved(sample, np.ascontiguousarray(sample.image[y : y + height, x : x + width]), 1, -corner)


def moved(sample: Sample, image: np.ndarray, factor: float, shift: np.ndarray) -> Sample:
    """`image` with the sample's boxes, zoomed and then shifted. One that is mostly cut off is a region to ignore."""
    if sample.boxes is None or sample.labels is None:
        return Sample(image)
    whole = sample.boxes * factor + np.tile(shift, 2)
    boxes = whole.clip(0, np.tile(image.shape[1::-1], 2))
    visible = area(boxes) / area(whole)
    labels = np.where(visible < MIN_VISIBLE, IGNORED, sample.labels)
    return Sample(image, boxes[visible > 0], labels[visible > 0])
