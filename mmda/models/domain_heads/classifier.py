"""Domain classifiers.

Three losses share a classifier, and each sends the detector a different multiple of its gradient:
a negative one (cross-entropy), a positive one (consistency) and none (center loss). One pass
serves all three. The classifier reads detached features, so every loss trains its weights and
none reaches the detector. The way to the detector is `link`: a zero whose gradient is the logit's.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.models.losses.domain_losses import domain_cross_entropy, weighted_mean


class Verdict(NamedTuple):
    logits: Tensor  # (B, N), with a gradient for the classifier only
    link: Tensor  # (B, N) zeros, with the logits' gradient for the features only
    hidden: Tensor  # (B, N, D): the last hidden layer, before dropout
    weights: Tensor  # (B, N)


class _Link(torch.autograd.Function):
    """A zero for each row of `features`, whose gradient is that row of `slope` times `gain`."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, slope: Tensor, gain: Tensor) -> Tensor:
        ctx.save_for_backward(slope, gain)
        return gain.new_zeros(features.shape[0], 1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        slope, gain = ctx.saved_tensors
        return slope * (grad * gain).to(slope.dtype), None, None


class DomainClassifier(nn.Module):
    """An MLP that tells source from target, sample by sample.

    `normalize` scales its input to unit RMS. Without that, a detector with frozen batch norm
    can beat the classifier by inflating its features, and diverges.
    """

    def __init__(
        self,
        *,
        in_channels: int,
        hidden: Sequence[int],
        init_std: Sequence[float],
        reversal: dict,
        dropout: float = 0.0,
        loss_weight: float = 1.0,
        normalize: bool = True,
        loss_center: dict | None = None,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        for sizes, std in zip(pairwise([in_channels, *hidden, 1]), init_std, strict=True):
            layer = nn.Linear(*sizes)
            nn.init.normal_(layer.weight, std=std)
            nn.init.zeros_(layer.bias)
            self.layers.append(layer)
        self.reversal = MODELS.build(reversal)
        self.dropout, self.loss_weight, self.normalize = dropout, loss_weight, normalize
        self.loss_center = loss_center and MODELS.build({**loss_center, "channels": hidden[-1]})

    def forward(self, features: Tensor, weights: Tensor) -> Verdict:
        """Classify `features` (B, N, C)."""
        inputs, gain = features.detach().flatten(0, 1), features.new_ones(1, 1, dtype=torch.float32)
        if self.normalize:
            length = torch.linalg.vector_norm(inputs, dim=1, keepdim=True).float()
            gain = (length.square() / inputs.shape[1] + 1e-6).rsqrt()
            inputs = inputs * gain.to(inputs.dtype)
        *body, last = cast(list[nn.Linear], self.layers)
        values, outputs = inputs, []
        for layer in body:
            values = hidden = layer(values).relu_()
            if self.dropout:
                values = hidden * (torch.rand(hidden.shape, device=hidden.device) >= self.dropout) / (1 - self.dropout)
            outputs.append(values)
        with torch.no_grad():  # each logit's gradient, by the chain rule
            size = last.weight.abs().max().clamp(min=1e-12)  # factored out, or float16 would underflow
            slope = (last.weight / size).to(hidden.dtype).expand_as(hidden)
            for layer, output in zip(reversed(body), reversed(outputs), strict=True):
                slope = torch.ops.aten.threshold_backward(slope, output, 0) @ layer.weight
            if self.normalize:
                slope = slope.addcmul_(inputs, (slope * inputs).mean(1, keepdim=True), value=-1)
        link = _Link.apply(features.flatten(0, 1), slope, gain * size / (1 - self.dropout) ** len(body))
        return Verdict(
            last(values).float().view_as(weights), link.view_as(weights), hidden.view(*weights.shape, -1), weights
        )

    def losses(self, verdict: Verdict, domain: int) -> dict[str, Tensor]:
        logits = verdict.logits + self.reversal(verdict.link)
        losses = {
            "loss_{}": self.loss_weight * domain_cross_entropy(logits, verdict.weights, domain),
            "{}_accuracy": weighted_mean(((logits > 0) == bool(domain)).float(), verdict.weights),
        }
        if self.loss_center:
            losses["loss_{}_center"] = self.loss_center(*self.center_samples(verdict), domain)
        return losses

    def center_samples(self, verdict: Verdict) -> tuple[Tensor, Tensor]:
        """The features (B, N, D) that the center loss pulls in, and their weights (B, N)."""
        return verdict.hidden, verdict.weights


@MODELS.register_module()
class InstanceDomainHead(DomainClassifier):
    """Classifies each RoI's vector."""


@MODELS.register_module()
class ImageDomainHead(DomainClassifier):
    """Classifies each position of the feature maps, as 1x1 convolutions would."""

    def center_samples(self, verdict: Verdict) -> tuple[Tensor, Tensor]:
        pooled = verdict.weights[:, None].to(verdict.hidden.dtype) @ verdict.hidden
        return pooled, torch.ones_like(verdict.weights[:, :1])
