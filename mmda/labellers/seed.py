"""The first labeller of a run without labels: a finished detector, shown the target in the way that suits it best."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import cv2
import numpy as np

from mmda.committee.calibration import by_name
from mmda.committee.members import Piece
from mmda.committee.vote import vote_on
from mmda.formats import Detections
from mmda.inference.finder import mirrored
from mmda.labellers.base import LABELLERS
from mmda.labellers.others import vocabulary
from mmda.labellers.others.stored import StoredModel
from mmda.scoring.label_free import SURE, label_free_score

FAINT = 0.25  # a label-free score that is mostly chance


def _local_contrast(image: np.ndarray) -> np.ndarray:
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(3, (4, 4)).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def _grey_negative(image: np.ndarray) -> np.ndarray:
    grey = 255 - cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    low, high = np.percentile(grey, [1, 99])
    levels = ((np.arange(256) - low) * 255 / max(high - low, 32)).clip(0, 255).astype(np.uint8)
    return levels[grey][..., None].repeat(3, 2)


AS_THEY_ARE = "as they are"
# Each with the factor by which it must beat the first. A negative also shows the gaps between objects as objects.
VIEWS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    AS_THEY_ARE: (np.asarray, 1),
    "with more local contrast": (_local_contrast, 1.03),
    "as grey negatives": (_grey_negative, 1.5),
}


def best_view(scores: Mapping[str, float]) -> str:
    better = [view for view, (_, factor) in VIEWS.items() if scores[view] >= factor * scores[AS_THEY_ARE]]
    return max(better, key=scores.__getitem__)


@LABELLERS.register_module()
class SeedLabeller:
    """`model` is an OWL-ViT, or what `--init` takes, with its `config`. Classes go by name, after `aliases`."""

    def __init__(
        self, *, classes: Sequence[str], model: str, config: str | None, aliases: Mapping[str, str], precision: str
    ) -> None:
        self.model = StoredModel(model, vocabulary(classes, aliases), precision, config)
        # On a new domain a detector is seldom sure, so more likely than not has to do.
        self.maps = by_name(classes, self.model.classes, aliases, min(self.model.sure_score, SURE))
        self.view = AS_THEY_ARE

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        return [self._look(self.view, image) for image in images]

    def choose_view(self, pieces: Iterable[Piece]) -> None:
        """By the verdict's score. An open-vocabulary model has seen every kind of photo, and is slow."""
        if self.model.is_asked:
            return
        images, scores = [piece.pixels for piece in pieces], {}
        for view in VIEWS:
            look = partial(self._look, view)
            scores[view] = max(label_free_score([(look(own), mirrored(look, own)) for own in images])[0], FAINT)
        self.view = best_view(scores)

    def _look(self, view: str, image: np.ndarray) -> Detections:
        return vote_on([self.model.look(Piece(VIEWS[view][0](image)))], [self.maps], image.shape[1::-1])
