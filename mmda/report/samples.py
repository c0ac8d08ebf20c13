"""Pictures of a label set, to see that its boxes land on their objects."""

import os
from itertools import count
from pathlib import Path

import numpy as np

from mmda.formats import ANY_CLASS, LabelSet, load_image
from mmda.report.drawing import draw_boxes, save_drawing


def draw_samples(sets: list[LabelSet], folder: Path, samples: int) -> list[str]:
    """Draw images from all over the sets into new files, and return their paths."""
    everything = [(labels, image) for labels in sets for image in labels.images if image.path]
    choices = [(labels, image) for labels, image in everything if len(image.boxes)] or everything
    paths = []
    for index in np.linspace(0, len(choices), max(0, min(samples, len(choices))), endpoint=False, dtype=int):
        labels, image = choices[index]
        captions = [
            "ignored" if label == ANY_CLASS else labels.classes[label] + (" (ignored)" if crowd else "")
            for label, crowd in zip(image.labels, image.crowd, strict=True)
        ]
        picture = draw_boxes(load_image(image.path), image.boxes, captions, image.labels)
        stem = os.fsencode(Path(image.name).stem)[:180].decode(errors="ignore")  # file systems count bytes
        names = (folder / f"{stem}_boxes{f'_{n}' if n else ''}.jpg" for n in count())
        path = next(name for name in names if not os.path.lexists(name))
        save_drawing(picture, path)
        paths.append(str(path))
    return paths
