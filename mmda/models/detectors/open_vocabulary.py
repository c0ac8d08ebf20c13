"""OWL-ViT (Minderer et al., 2022), asked for a fixed list of classes. It predicts, and does not train."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torchvision.ops import box_convert

from mmda.errors import InputError
from mmda.models.detectors.base import Detector
from mmda.models.layers.boxes import clip, take
from mmda.models.precision import full_precision
from mmda.structures import EMPTY, ImageBatch, ScoredBoxes, Step

TEXT_PARTS = ("text_model", "text_projection", "visual_projection", "logit_scale")


@MODELS.register_module()
class OpenVocabularyDetector(Detector):
    """`vision` is the library's vision_config. Class names are stored as `queries` of `width`, with no text model."""

    min_score, sure_score = 0.01, 0.15  # its scores run low: a car is often at 0.05
    queries: Tensor

    def __init__(self, *, vision: Mapping[str, Any], width: int, **detector: Any) -> None:
        super().__init__(**detector)
        from transformers import OwlViTConfig, OwlViTForObjectDetection

        text = {"hidden_size": width, "num_hidden_layers": 0, "vocab_size": 1, "bos_token_id": 0, "eos_token_id": 0}
        settings = OwlViTConfig(text_config=text | {"num_attention_heads": 1}, vision_config=dict(vision))
        self.network: Any = OwlViTForObjectDetection(settings)
        for part in TEXT_PARTS:
            delattr(self.network.owlvit, part)
        self.register_buffer("queries", torch.zeros(self.num_classes, width))
        self.most_boxes: int = len(self.network.box_bias)

    def loss(self, batches: Sequence[ImageBatch]) -> list[Step]:
        raise InputError("An OWL-ViT does not train here. Give it as --labeller.")

    def predict(self, batch: ImageBatch) -> ScoredBoxes:
        grid = self.network.image_embedder(self.data_preprocessor(batch.images, batch.sizes))[0].float()
        with full_precision(grid):
            tokens = grid.flatten(1, 2)
            logits = self.network.class_predictor(tokens, self.queries[None])[0]
            boxes = box_convert(self.network.box_predictor(tokens, grid), "cxcywh", "xyxy")
        scores, pairs = logits.sigmoid().flatten(1).topk(self.most_boxes)
        boxes = clip(take(boxes, pairs // self.num_classes) * batch.sizes.flip(1).repeat(1, 2)[:, None], batch.sizes)
        return ScoredBoxes(boxes, torch.where(scores > self.min_score, scores, EMPTY), pairs % self.num_classes)

    def for_inference(self, dtype: torch.dtype) -> None:
        for module in self.network.owlvit.modules():  # cast once, where autocast would cast at every call
            if isinstance(module, nn.Linear):
                module.to(dtype)
