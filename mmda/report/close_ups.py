"""Small pictures of the worst misses and false boxes."""

import base64
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from mmda.errors import InputError
from mmda.formats import LabelSet, load_image

SIDE = 240
CONTEXT, LEAST = 2, 48  # a picture shows this many times the box's long side, and at least this many pixels


def close_ups(labels: LabelSet, worst: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, list[dict[str, Any]]]:
    """Each case of `worst` with its "picture", or with the "reason" that it has none."""
    cases = {kind: [dict(case) for case in own] for kind, own in worst.items()}
    by_path = defaultdict(list)
    for case in (case for own in cases.values() for case in own):
        by_path[labels.images[case["index"]].path].append(case)
    for path, own in by_path.items():
        try:
            if not path:
                raise InputError("The image was not found. Give its folder with --images.")
            image = load_image(path)
        except InputError as error:  # scoring needs no pixels, so a bad file costs only its picture
            for case in own:
                case["reason"] = str(error)
        else:
            for case in own:
                case["picture"] = _picture(image, case["box"])
    return cases


def _picture(image: np.ndarray, box: Sequence[float]) -> dict[str, Any]:
    """A JPEG, its size, and where the box lies in it."""
    size = np.array(image.shape[1::-1])
    corners = np.reshape(box, (2, 2)).clip(0, size)
    sides = np.minimum(max(CONTEXT * np.ptp(corners, axis=0).max(), LEAST), size).astype(int)
    start = (corners.mean(0) - sides / 2).clip(0, size - sides).astype(int)
    zoom, stream = SIDE / sides.max(), io.BytesIO()
    width, height = (sides * zoom).round().clip(min=1).astype(int).tolist()
    crop = Image.fromarray(image[start[1] : start[1] + sides[1], start[0] : start[0] + sides[0]])
    crop.resize((width, height), reducing_gap=2).save(stream, "JPEG", quality=80)
    box = ((corners - start) * zoom).round(1).ravel().tolist()
    return {"jpeg": base64.b64encode(stream.getvalue()).decode(), "width": width, "height": height, "box": box}
