"""The model in training: a detector, its teacher, and the objectives that adapt it."""

import copy
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.dist import all_reduce, is_distributed
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from mmda.errors import InputError
from mmda.models.adaptation.objective import Objective, Supervised, means, scalar
from mmda.models.detectors.base import detector_class
from mmda.models.layers.winograd import use_winograd
from mmda.structures import ImageBatch

# The adapter's own settings, which a finished model leaves behind.
TRAINING_SETTINGS = ("alignment", "self_training", "objectives", "strong_view", "teacher", "frozen", "freeze_norms")


@MODELS.register_module()
class DomainAdapter(nn.Module):
    """Every setting that is not listed here is the detector's.

    Args:
        detector: The name of a registered `Detector`.
        alignment: An objective whose weights have their own optimiser: the domain classifiers.
        self_training: An objective that learns from images without real labels.
        objectives: Any further ones, by name.
        strong_view: Augments what the student sees.
        teacher: An average of the weights. It becomes the finished model.
        frozen: Regular expressions for the detector's parameters that do not train.
        freeze_norms: Batch norm keeps its statistics, which a few images would only disturb.
    """

    DETECTOR: str | None = None

    def __init__(
        self,
        *,
        detector: str | None = None,
        alignment: dict | None = None,
        self_training: dict | None = None,
        objectives: Mapping[str, dict | None] | None = None,
        strong_view: dict | None = None,
        teacher: dict | None = None,
        frozen: Sequence[str] = (),
        freeze_norms: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.detector = detector_class(str(detector or self.DETECTOR))(**ConfigDict(copy.deepcopy(settings)))
        use_winograd(self.detector)
        self.frozen, self.freeze_norms = frozen, freeze_norms
        for pattern in frozen:
            if not any(re.search(pattern, name) for name, _ in self.detector.named_parameters()):
                raise InputError(f"model.frozen has {pattern!r}, which matches none of the detector's parameters.")
        self.teacher = MODELS.build({**teacher, "detector": copy.deepcopy(self.detector)}) if teacher else None
        self.strong_view = MODELS.build(strong_view) if strong_view else None
        self.supervised = Supervised()
        self.self_training, self.alignment = self._attach(self_training), self._attach(alignment)
        self.objectives = nn.ModuleDict({name: self._attach(cfg) for name, cfg in (objectives or {}).items() if cfg})
        self.waiting: tuple[bool, ...] = (False,) * len(self.all_objectives())
        self.train()

    def _attach(self, cfg: dict | None) -> Any:
        if not cfg:
            return None
        objective = MODELS.build(cfg)
        if not isinstance(objective, Objective):
            raise InputError(f"{cfg['type']} is not an mmda.models.Objective.")
        objective.attach(self.detector, self.teacher and self.teacher.detector)
        return objective

    def all_objectives(self) -> list[Any]:
        parts = (self.supervised, self.self_training, self.alignment, *self.objectives.values())
        return [part for part in parts if part is not None]

    def check_streams(self, streams: Collection[str], labelled: bool) -> None:
        """Refuse a method that lacks its images. `labelled`: whether all have boxes, real or a labeller's."""
        for objective in self.all_objectives()[1:]:
            if "target" not in streams:
                raise InputError("The model needs target images, but train_dataloader.sampler.target is 0.")
            if objective.needs_pseudo_labels and not labelled:
                raise InputError(f"{type(objective).__name__} needs a labeller, and the config has none.")

    def train(self, mode: bool = True) -> "DomainAdapter":
        super().train(mode)
        for name, parameter in self.detector.named_parameters():
            if any(re.search(pattern, name) for pattern in self.frozen):
                parameter.requires_grad_(False)
        for module in self.detector.modules():
            if self.freeze_norms and isinstance(module, _BatchNorm):
                module.eval()
        return self

    def init_weights(self, pretrained: bool = True) -> None:
        self.detector.init_weights(pretrained)

    @property
    def burning_in(self) -> bool:
        return any(self.waiting)

    def before_update(self, step: int, steps: int) -> None:
        """Set which objectives take part. That depends on the step alone, so a resumed run has the same."""
        starts = [min(round(objective.burn_in * steps), steps - 1) for objective in self.all_objectives()]
        self.waiting = tuple(step < start for start in starts)
        for objective in self.all_objectives():
            objective.before_update(step / steps)
        if self.teacher is not None and step == 0:
            self.teacher.follow(self.detector, step, steps)
        elif self.teacher is not None and step == max(starts):
            self.detector.load_state_dict(self.teacher.detector.state_dict())

    def forward(self, batches: Mapping[str, ImageBatch]) -> dict[str, Tensor]:
        """Named scalars. As in MMEngine, those with "loss" in their name are to be minimised."""
        active = [each for each, waits in zip(self.all_objectives(), self.waiting, strict=True) if not waits]
        weak = {
            stream: _with_targets(batch, readers)
            for stream, batch in batches.items()
            if (readers := [objective for objective in active if objective.reads(batch)])
        }
        views = list(weak.values())
        if self.strong_view is not None:
            views = [self.strong_view(batch, stream, batches.get("target")) for stream, batch in weak.items()]
        passes = zip(weak.items(), self.detector.loss(views), strict=True)
        steps = {stream: step._replace(batch=batch) for (stream, batch), step in passes}
        scalars: dict[str, Tensor] = {}
        for objective in active:
            if read := {stream: step for stream, step in steps.items() if objective.reads(step.batch)}:
                for name, value in objective(read).items():
                    scalars[name] = scalars[name] + scalar(value) if name in scalars else scalar(value)
        sizes = (step.features.maps[-1].detach().float().square().mean().sqrt() for step in steps.values())
        return scalars | means({"feature_rms": size} for size in sizes)

    def after_update(self, step: int, steps: int) -> None:
        """Move the state that no optimiser owns."""
        for objective in self.all_objectives():
            objective.after_update()
        if is_distributed():
            _average_live_norms(self.detector)
        if self.teacher is not None:
            self.teacher.follow(self.detector, step, steps)

    @property
    def finished_prefix(self) -> str:
        """Where the finished detector's weights are in the `state_dict`."""
        return "detector." if self.teacher is None else "teacher.detector."

    def detector_state(self) -> dict[str, Tensor]:
        """The finished detector's weights."""
        return self.get_submodule(self.finished_prefix[:-1]).state_dict()


@MODELS.register_module()
class DomainAdaptiveFasterRCNN(DomainAdapter):
    """The adapter around Faster R-CNN, whose parts are where an MMDetection hook looks for them."""

    DETECTOR = "BatchedFasterRCNN"

    backbone = property(lambda self: self.detector.backbone)
    neck = property(lambda self: self.detector.neck)
    rpn_head = property(lambda self: self.detector.rpn_head)
    roi_head = property(lambda self: self.detector.roi_head)


def detector_spec(model: Mapping[str, Any]) -> dict[str, Any]:
    """From an adapter's config, the config of the detector that it holds."""
    name = model.get("detector") or getattr(MODELS.get(model["type"]), "DETECTOR", None)
    if name is None:
        raise InputError(f"model.type is {model['type']!r}. Use DomainAdapter, and name its model.detector.")
    dropped = ("type", "detector", *TRAINING_SETTINGS)
    return {"type": name, **{key: value for key, value in model.items() if key not in dropped}}


def _with_targets(batch: ImageBatch, readers: Sequence[Objective]) -> ImageBatch:
    """The batch with the first boxes that an objective gives for it. Real labels are never replaced."""
    for objective in readers if batch.truth is None else ():
        if (boxes := objective.targets(batch)) is not None:
            return batch._replace(pseudo=boxes)
    return batch._replace(pseudo=None)


@torch.no_grad()
def _average_live_norms(detector: nn.Module) -> None:
    """Each rank's statistics come from its own images, and would give each rank another teacher."""
    norms = [module for module in detector.modules() if isinstance(module, _BatchNorm) and module.training]
    if statistics := [buffer for norm in norms for buffer in norm.buffers()]:
        joined = torch.cat([buffer.flatten().double() for buffer in statistics])
        all_reduce(joined, "mean")
        for buffer, part in zip(statistics, joined.split([each.numel() for each in statistics]), strict=True):
            buffer.copy_(part.view_as(buffer))
