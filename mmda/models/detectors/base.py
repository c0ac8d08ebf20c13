"""What the adapter, the predictor and the model file need of a detector."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from mmdet.registry import MODELS
from torch import nn

from mmda.errors import InputError
from mmda.models.weights.class_rows import ClassRows
from mmda.scoring.average_precision import MOST_DETECTIONS
from mmda.settings.changes import merged
from mmda.structures import ImageBatch, Pyramid, ScoredBoxes, Step


class Detector(nn.Module, ABC):
    """A family registers one subclass, whose settings are plain data. Only `loss` and `predict` are required."""

    map_channels: int | None = None  # of `Step.features`, if its levels have one width
    instance_channels: int | None = None  # of `Step.instances`
    box_losses: ClassVar[tuple[str, ...]] = ()  # the keys of `Step.losses` that regress boxes
    sure_score = 0.3  # above it, a box may serve as a label. This suits sigmoid scores
    min_score = 0.05
    most_boxes: int | None = None  # that `predict` can give for an image
    skips_parameters: ClassVar[bool] = False  # whether a step can leave a weight without a gradient

    def __init__(self, *, data_preprocessor: dict, num_classes: int) -> None:
        super().__init__()
        self.data_preprocessor = MODELS.build({"type": "BatchPreprocessor", **data_preprocessor})
        self.num_classes = num_classes

    @abstractmethod
    def loss(self, batches: Sequence[ImageBatch]) -> list[Step]:
        """A step for each batch, with losses for those that have `targets`."""

    @abstractmethod
    def predict(self, batch: ImageBatch) -> ScoredBoxes: ...

    def inspect(self, batch: ImageBatch) -> tuple[ScoredBoxes, Pyramid]:
        """The boxes and features of an unlabelled batch. A family can give both from one pass."""
        return self.predict(batch), self.loss([batch])[0].features

    def init_weights(self, pretrained: bool = True) -> None:
        """`pretrained` is false when a whole detector's weights follow."""

    def class_rows(self) -> Mapping[str, ClassRows]:
        """The tensors that have rows for each class, so that classes can carry over by name."""
        return {}

    def provide_instances(self, label_free: bool) -> None:
        """From now on every step has `instances`. `label_free` ones are chosen without the boxes."""
        if self.instance_channels is None:
            raise InputError(
                f"Instance-level alignment needs RoIs or queries, and a {type(self).__name__} has none. "
                "Set model.alignment.instance_head and .loss_consistency to None."
            )

    def set_min_score(self, score: float) -> None:
        self.min_score = score

    def for_inference(self, dtype: torch.dtype) -> None:
        """Rewrite layers for speed under autocast to `dtype`. The detector never trains again."""

    @staticmethod
    def set_classes(settings: Any, count: int) -> None:
        """Write the number of classes where the family's settings keep it."""
        settings["num_classes"] = count

    @staticmethod
    def make_room(settings: Any, boxes: int) -> None:
        """Raise the settings that would keep it from giving this many boxes for an image."""

    @staticmethod
    def completed(settings: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
        """A config's settings, with what they leave open taken from those of its `init`."""
        return merged(stored, settings)


def is_lowered(section: Any) -> bool:
    """Whether the user has chosen its limit on boxes, as no default is that low."""
    return 0 <= section.get("max_per_img", -1) < MOST_DETECTIONS


def raise_to(section: Any, **least: int) -> None:
    """Of the limits that `section` has. One under 0 is no limit."""
    section.update({key: value for key, value in least.items() if 0 <= section.get(key, -1) < value})


def detector_class(name: str) -> type[Detector]:
    """By registered name alone: `MODELS.get` would import a dotted one."""
    found = MODELS.module_dict.get(name)
    if not (isinstance(found, type) and issubclass(found, Detector)):
        raise InputError(f"{name!r} is not a registered detector. Import the module that registers it first.")
    return found
