"""The baseline: MMDetection's own Faster R-CNN, with the paper's parts added the plain way."""

import copy

import mmda.compat  # noqa: F401

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox2roi
from mmengine.config import ConfigDict
from torch import Tensor, nn


def stock_config(model: ConfigDict) -> ConfigDict:
    """One of our model configs, under MMDetection's class names and without our parts."""
    cfg = copy.deepcopy(model)
    cfg.pop("alignment", None)
    cfg.backbone.pop("adaptor_stages", None)
    cfg.type, cfg.backbone.type, cfg.rpn_head.type = "FasterRCNN", "ResNet", "RPNHead"
    cfg.roi_head.type = "StandardRoIHead"
    if cfg.roi_head.get("shared_head"):
        cfg.roi_head.shared_head.type = "ResLayer"
    pixels = {"mean": cfg.data_preprocessor.mean, "std": cfg.data_preprocessor.std}
    cfg.data_preprocessor = {"type": "DetDataPreprocessor", **pixels, "bgr_to_rgb": True, "pad_size_divisor": 32}
    return cfg


class ScaleGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values: Tensor, scale: float) -> Tensor:
        ctx.scale = scale
        return values.view_as(values)

    @staticmethod
    def backward(ctx, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * ctx.scale, None


class Bank(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.router = nn.Linear(channels, 2)
        self.adaptors = nn.ModuleList(
            nn.Sequential(nn.Linear(channels, channels // 16), nn.ReLU(), nn.Linear(channels // 16, channels))
            for _ in range(2)
        )
        for adaptor in self.adaptors:
            nn.init.zeros_(adaptor[2].weight)
            nn.init.zeros_(adaptor[2].bias)

    def forward(self, features: Tensor) -> Tensor:
        pooled = features.mean((2, 3))
        mixed = (
            torch.stack([adaptor(pooled) for adaptor in self.adaptors], 2) @ self.router(pooled).softmax(1)[..., None]
        )
        return features * (2 * mixed.sigmoid())[..., None]


def stock_detector(model: ConfigDict, state: dict[str, Tensor]) -> nn.Module:
    """With our weights, so that both sides meet the same proposals."""
    cfg = stock_config(model)
    cfg.roi_head.bbox_roi_extractor.roi_layer.sampling_ratio = 0  # MMDetection's default, and its faster setting
    detector = MODELS.build(cfg)
    detector.load_state_dict({key: state[key] for key in detector.state_dict()})
    for stage in model.backbone.get("adaptor_stages", ()):
        for block in getattr(detector.backbone, f"layer{stage}"):
            name = getattr(block, "norm3_name", block.norm2_name)
            setattr(block, name, nn.Sequential(getattr(block, name), Bank(getattr(block, name).num_features)))
    return detector


class StockAdaptation(nn.Module):
    """One source and one target image. It is spared the third classifier pass that an exact center loss needs."""

    def __init__(self, model: ConfigDict, state: dict[str, Tensor]) -> None:
        super().__init__()
        self.detector = stock_detector(model, state)
        (width,), (first, second) = model.alignment.image_head.hidden, model.alignment.instance_head.hidden
        self.image_body = nn.Sequential(nn.Conv2d(model.rpn_head.in_channels, width, 1), nn.ReLU())
        self.image_last = nn.Conv2d(width, 1, 1)
        classifier = self.detector.roi_head.bbox_head.fc_cls
        self.roi_body = nn.Sequential(
            nn.Linear(classifier.in_features, first), nn.ReLU(), nn.Dropout(), nn.Linear(first, second), nn.ReLU()
        )
        self.roi_last = nn.Sequential(nn.Dropout(), nn.Linear(second, 1))
        self.vectors: list[Tensor] = []
        classifier.register_forward_pre_hook(lambda module, inputs: self.vectors.append(inputs[0]))

    def forward(self, data: dict) -> Tensor:
        detector, self.vectors = self.detector, []
        data = detector.data_preprocessor(data, training=True)
        maps, samples = detector.extract_feat(data["inputs"]), data["data_samples"]
        source, target = ([level[n : n + 1] for level in maps] for n in range(2))
        proposal_cfg, as_objects = detector.train_cfg.rpn_proposal, copy.deepcopy(samples[:1])
        as_objects[0].gt_instances.labels.zero_()
        losses, proposals = detector.rpn_head.loss_and_predict(source, as_objects, proposal_cfg=proposal_cfg)
        losses |= detector.roi_head.loss(source, proposals, samples[:1])
        with torch.no_grad():
            outputs, metas = detector.rpn_head(target), [samples[1].metainfo]
            boxes = detector.rpn_head.predict_by_feat(*outputs, batch_img_metas=metas, cfg=proposal_cfg)[0].bboxes
        chosen = torch.randperm(len(boxes))[: detector.train_cfg.rcnn.sampler.num]
        detector.roi_head._bbox_forward(target, bbox2roi([boxes[chosen]]))
        detection = sum(sum(v) if isinstance(v, list) else v for name, v in losses.items() if "loss" in name)
        return detection + self.domain_loss(maps)

    def domain_loss(self, maps: tuple[Tensor, ...]) -> Tensor:
        vectors, device = torch.cat(self.vectors), maps[0].device
        domains = torch.cat([torch.full((len(each),), n, device=device) for n, each in enumerate(self.vectors)])
        maps = [level * level.square().mean(1, keepdim=True).add(1e-6).rsqrt() for level in maps]
        vectors = F.rms_norm(vectors, vectors.shape[1:])

        def classify(scale: float) -> tuple:
            hidden = [self.image_body(ScaleGradient.apply(level, scale)) for level in maps]
            roi_hidden = self.roi_body(ScaleGradient.apply(vectors, scale))
            return [self.image_last(h).flatten(1) for h in hidden], self.roi_last(roi_hidden)[:, 0], hidden, roi_hidden

        image, rois, hidden, roi_hidden = classify(-0.1)
        wanted = torch.arange(2.0, device=device)[:, None]
        loss = sum(F.binary_cross_entropy_with_logits(level, wanted.expand_as(level)) for level in image) / len(maps)
        loss = loss + F.binary_cross_entropy_with_logits(rois, domains.float())
        loss = loss + torch.stack([h.mean((2, 3)) for h in hidden]).mean(0).square().mean() + roi_hidden.square().mean()
        image, rois, _, _ = classify(0.1)
        probability = torch.stack([level.sigmoid().mean(1) for level in image]).mean(0)
        return loss + 0.1 * (probability[domains] - rois.sigmoid()).abs().mean()
