"""Pictures of a label set, to see that its boxes land on their objects."""

from itertools import count
from pathlib import Path

import numpy as np

from mmda.formats import ANY_CLASS, LabelSet, load_image
from mmda.report.drawing import draw_boxes


def draw_samples(sets: list[LabelSet], folder: Path, samples: int) -> list[str]:
    """Draw images from all over the sets into new files, and return their paths."""
    everything = [(labels, image) for labels in sets for image in labels.images if image.path]
    choices = [(labels, image) for labels, image in everything if len(image.boxes)] or everything
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for index in np.linspace(0, len(choices), max(0, min(samples, len(choices))), endpoint=False, dtype=int):
        labels, image = choices[index]
        captions = [
            "ignored" if label == ANY_CLASS else labels.classes[label] + (" (ignored)" if crowd else "")
            for label, crowd in zip(image.labels, image.crowd, strict=True)
        ]
        picture = draw_boxes(load_image(image.path), image.boxes, captions, image.labels)
        names = (folder / f"{Path(image.name).stem[:200]}_boxes{f'_{n}' if n else ''}.jpg" for n in count())
        path = next(name for name in names if not name.exists())
        with path.open("xb") as file:
            picture.save(file, "JPEG", quality=90)
        paths.append(str(path))
    return paths
