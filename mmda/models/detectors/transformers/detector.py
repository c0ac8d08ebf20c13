"""The wrapper."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor
from torchvision.ops import box_convert

from mmda.errors import InputError
from mmda.models.detectors.base import Detector
from mmda.models.detectors.transformers.losses import library_labels, loss_with_regions, weighted_parts
from mmda.models.detectors.transformers.network import MASKED, build_network, encoder_maps, fit_to_autocast
from mmda.models.layers.boxes import clip, take
from mmda.models.weights.class_rows import ClassRows
from mmda.structures import EMPTY, Boxes, ImageBatch, Instances, Pyramid, ScoredBoxes, Step
from mmda.structures.pyramid import real_positions

_CLASS_LAYERS = re.compile(r"class_labels_classifier\.(layers\.2\.)?(weight|bias)|class_embed\.|enc_score_head\.")
_SOFTMAX = ("detr", "table-transformer", "yolos")


@MODELS.register_module()
class TransformersDetector(Detector):
    """`config` is the content of the model's config.json. The parameter names are the library's.

    With `boxes_of_canvas`, even a model that masks its padding gives boxes as shares of the padded image. The
    library trains it so when its processor pads to a fixed size.
    """

    box_losses = ("loss_bbox", "loss_giou", "loss_fgl", "loss_ddf")
    skips_parameters = True  # denoising needs boxes

    def __init__(self, *, config: Mapping[str, Any], boxes_of_canvas: bool = False, **detector: Any) -> None:
        super().__init__(**detector)
        network = build_network(config, self.num_classes)
        fit_to_autocast(network)
        network.loss_function = partial(loss_with_regions, network.loss_function)
        self._network = (network,)  # not a submodule, which would put a prefix on every name
        for name, part in network.named_children():
            self.add_module(name, part)
        self.config, self.boxes_of_canvas = network.config, boxes_of_canvas
        self.masked, self.softmax = self.config.model_type in MASKED, self.config.model_type in _SOFTMAX
        self.queries = getattr(self.config, "num_queries", None) or self.config.num_detection_tokens
        self.most_boxes = self.queries
        self.instance_channels = self.config.hidden_size
        self.map_channels = getattr(self.config, "encoder_hidden_dim", self.config.hidden_size)
        if self.softmax:
            self.sure_score = 0.8

    @property
    def network(self) -> Any:
        return self._network[0]

    def train(self, mode: bool = True) -> "TransformersDetector":
        self.network.training = mode
        return super().train(mode)

    def loss(self, batches: Sequence[ImageBatch]) -> list[Step]:
        steps = []
        for batch in batches:  # one by one: the loss is worked out inside the forward pass
            output = self._run(batch, batch.targets())
            losses = {} if batch.targets() is None else weighted_parts(output.loss, output.loss_dict)
            queries = output.last_hidden_state[:, -self.queries :]  # denoising queries come first
            instances = Instances(queries, torch.ones_like(queries[..., 0], dtype=torch.bool))
            steps.append(Step(batch, losses, self._features(batch, output), instances))
        return steps

    def predict(self, batch: ImageBatch) -> ScoredBoxes:
        return self._decode(batch, self._run(batch))

    def inspect(self, batch: ImageBatch) -> tuple[ScoredBoxes, Pyramid]:
        output = self._run(batch)
        return self._decode(batch, output), self._features(batch, output)

    def _run(self, batch: ImageBatch, targets: Boxes | None = None) -> Any:
        inputs = {"pixel_values": self.data_preprocessor(batch.images, batch.sizes)}
        if self.masked:
            inputs["pixel_mask"] = real_positions(batch.sizes, batch.images.shape[1], batch.images.shape[2], 1).long()
        if targets is not None:
            inputs["labels"] = library_labels(targets, self._frames(batch))
        return self.network(**inputs)

    def _frames(self, batch: ImageBatch) -> Tensor:
        """(B, 2): the height and width of which the model's boxes are shares."""
        if self.masked and not self.boxes_of_canvas:
            return batch.sizes
        return torch.stack([torch.full_like(batch.sizes[:, 0], side) for side in batch.images.shape[1:3]], 1)

    def _features(self, batch: ImageBatch, output: Any) -> Pyramid:
        return Pyramid(*encoder_maps(self.config, output, batch.images.shape[1:3]), batch.sizes)

    def _decode(self, batch: ImageBatch, output: Any) -> ScoredBoxes:
        """As the library's image processors do: each query's best class after a softmax, else the best pairs."""
        if self.softmax:
            scores, labels = output.logits.softmax(-1)[..., :-1].max(-1)
            scores, queries = scores.topk(self.queries)
            labels = labels.gather(1, queries)
        else:
            scores, pairs = output.logits.sigmoid().flatten(1).topk(self.queries)
            queries, labels = pairs // self.num_classes, pairs % self.num_classes
        boxes = box_convert(take(output.pred_boxes, queries), "cxcywh", "xyxy")
        boxes = clip(boxes * self._frames(batch).flip(1).repeat(1, 2)[:, None], batch.sizes)
        return ScoredBoxes(boxes, torch.where(scores > self.min_score, scores, EMPTY), labels)

    def class_rows(self) -> Mapping[str, ClassRows]:
        return {key: ClassRows() for key in self.state_dict() if _CLASS_LAYERS.search(key)}

    def provide_instances(self, label_free: bool) -> None:
        if label_free:
            raise InputError("label_free_rois is for Faster R-CNN: a transformer's queries never depend on labels.")
