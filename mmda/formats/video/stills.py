"""Finding the frames of a video that pictures were saved from."""

from collections import defaultdict

import numpy as np

from mmda.formats.images.nearest import nearest
from mmda.formats.video.sampling import Survey, sketch_of
from mmda.formats.video.seeking import frames_at
from mmda.formats.video.timeline import timeline_of

_CLOSE, _NEAR = 4, 16  # mean grey levels between sketches: of one frame, and at most of frames a moment apart


def likeliest_frames(path: str, survey: Survey, pictures: np.ndarray) -> dict[int, int]:
    """An index into the pictures' sketches -> the number of a frame that looks the same."""
    sketches = survey.sketches
    edges = [-1, *survey.looked, timeline_of(path).frames]
    steps = np.pad(np.abs(np.diff(sketches, axis=0)).mean(axis=1), 1, constant_values=_NEAR)
    asking = defaultdict(list)
    for picture, look in enumerate(nearest(sketches, pictures).tolist()):
        around = range(edges[look] + 1, edges[look + 2])
        # A frame between two that were looked at is about as near to them as they are to each other.
        reach = _CLOSE + (min(steps[look : look + 2].max(), _NEAR) if len(around) > 1 else 0)
        if np.abs(sketches[look] - pictures[picture]).mean() <= reach:
            for number in around:
                asking[number].append(picture)
    best: dict[int, tuple[float, int]] = {}
    for frame in frames_at(path, sorted(asking)):
        gaps = pictures[asking[frame.number]] - sketch_of(frame)
        for picture, gap in zip(asking[frame.number], gaps, strict=True):
            if np.abs(gap).mean() <= _CLOSE:
                own = float(gap.var()), frame.number
                best[picture] = min(best.get(picture, own), own)
    return {picture: number for picture, (_, number) in best.items()}
