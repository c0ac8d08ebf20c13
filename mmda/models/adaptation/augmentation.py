"""The strong view: changes of colour and occlusions, on the device. Boxes never move."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmda.models.precision import full_precision
from mmda.structures import ImageBatch
from mmda.structures.pyramid import real_positions

LUMA = (0.299, 0.587, 0.114)


def _uniform(like: Tensor, low: float = 0.0, high: float = 1.0) -> Tensor:
    """One value an image, as (B, 1, 1, 1)."""
    return low + (high - low) * torch.rand(like.shape[0], 1, 1, 1, device=like.device)


def _real(pixels: Tensor, sizes: Tensor) -> Tensor:
    return real_positions(sizes, pixels.shape[2], pixels.shape[3], 1)[:, None].float()


def _planes(batch: ImageBatch) -> Tensor:
    return batch.images.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format, copy=True)


@MODELS.register_module()
class StrongView(nn.Module):
    """Applies each domain's list of augmentations. Each takes and returns (B, 3, H, W) from 0 to 255."""

    def __init__(self, *, source: Sequence[dict], target: Sequence[dict], restyle: dict | None = None) -> None:
        super().__init__()
        self.source, self.target = (nn.ModuleList(map(MODELS.build, steps)) for steps in (source, target))
        self.restyle = restyle and MODELS.build(restyle)

    @torch.no_grad()
    def forward(self, batch: ImageBatch, domain: str, target: ImageBatch | None) -> ImageBatch:
        with full_precision(batch.images):
            pixels = _planes(batch)
            if self.restyle and domain == "source" and target is not None:
                pixels = self.restyle(pixels, batch.sizes, _planes(target), target.sizes)
            for step in self.source if domain == "source" else self.target:
                pixels = step(pixels, batch.sizes)
        return batch._replace(images=pixels.permute(0, 2, 3, 1))


@MODELS.register_module()
class ColourJitter(nn.Module):
    """Scales contrast, brightness and saturation by 1 +- `strength`, and sometimes drops all colour."""

    def __init__(self, *, strength: float, prob: float, grey_prob: float) -> None:
        super().__init__()
        self.strength, self.prob, self.grey_prob = strength, prob, grey_prob

    def forward(self, pixels: Tensor, sizes: Tensor) -> Tensor:
        reach = self.strength * (_uniform(pixels) < self.prob)
        contrast, brightness, saturation = (1 + reach * _uniform(pixels, -1, 1) for _ in range(3))
        saturation = saturation * (_uniform(pixels) >= self.grey_prob)
        grey = LUMA[0] * pixels[:, :1] + LUMA[1] * pixels[:, 1:2] + LUMA[2] * pixels[:, 2:]
        mean = (grey * _real(pixels, sizes)).sum((2, 3), keepdim=True) / sizes.prod(1).view(-1, 1, 1, 1)
        offset = brightness * (contrast * (1 - saturation) * grey + (1 - contrast) * mean)
        return pixels.mul_(brightness * contrast * saturation).add_(offset).clamp_(0, 255)


@MODELS.register_module()
class GaussianBlur(nn.Module):
    def __init__(self, *, sigma: tuple[float, float], prob: float) -> None:
        super().__init__()
        self.sigma, self.prob = sigma, prob
        self.radius = math.ceil(2 * sigma[1])

    def forward(self, pixels: Tensor, sizes: Tensor) -> Tensor:
        sigma = torch.where(_uniform(pixels) < self.prob, _uniform(pixels, *self.sigma), 1e-3)
        offsets = torch.arange(-self.radius, self.radius + 1, device=pixels.device)
        kernel = (-0.5 * (offsets / sigma) ** 2).softmax(-1)
        blurred = F.pad(pixels, [self.radius] * 4, mode="replicate")
        for axis in (2, 3):  # shifted sums: on a CPU, far faster than a depthwise convolution
            padded, length = blurred, pixels.shape[axis]
            blurred = padded.narrow(axis, 0, length) * kernel[..., :1]
            for tap in range(1, len(offsets)):
                blurred.addcmul_(padded.narrow(axis, tap, length), kernel[..., tap : tap + 1])
        return blurred


@MODELS.register_module()
class NoiseRectangles(nn.Module):
    """One rectangle of noise for each of `probs`, covering up to `max_area` of the image."""

    def __init__(self, *, probs: Sequence[float], max_area: float) -> None:
        super().__init__()
        self.probs, self.max_area = probs, max_area

    def forward(self, pixels: Tensor, sizes: Tensor) -> Tensor:
        covered = torch.zeros_like(pixels[:, :1], dtype=torch.bool)
        for prob in self.probs:
            side, stretch = _uniform(pixels, 0.02, self.max_area).sqrt(), _uniform(pixels, -0.7, 0.7).exp()
            inside = _uniform(pixels) < prob
            for axis, share in enumerate([side * stretch, side / stretch]):
                steps = torch.arange(pixels.shape[2 + axis], device=pixels.device).view(-1, *[1] * (1 - axis))
                place = steps / sizes[:, axis].view(-1, 1, 1, 1) - _uniform(pixels) * (1 - share)
                inside = inside & ((place >= 0) & (place < share))
            covered |= inside
        return torch.where(covered, torch.rand_like(pixels).mul_(255), pixels)


@MODELS.register_module()
class CellMask(nn.Module):
    """Blacks out each square of `cell` pixels with probability `prob`."""

    def __init__(self, *, cell: int, prob: float) -> None:
        super().__init__()
        self.cell, self.prob = cell, prob

    def forward(self, pixels: Tensor, sizes: Tensor) -> Tensor:
        batch, _, height, width = pixels.shape
        cells = torch.rand(batch, 1, -(-height // self.cell), -(-width // self.cell), device=pixels.device)
        kept = F.interpolate((cells >= self.prob).float(), scale_factor=self.cell)
        return pixels.mul_(kept[..., :height, :width])


@MODELS.register_module()
class TargetRestyle(nn.Module):
    """Gives a source image the colour and contrast of a target image, region by region.

    Both are measured on a `grid` by `grid` layout, so a shift that varies over the image carries over.
    A share of the restyled images are `negatives`, as the target's objects may have the opposite contrast.
    """

    MAX_GAIN = 2.0  # more would turn a flat region's noise into texture

    def __init__(self, *, grid: int, prob: float, negatives: float = 0.0) -> None:
        super().__init__()
        self.grid, self.prob, self.negatives = grid, prob, negatives

    def forward(self, pixels: Tensor, sizes: Tensor, target: Tensor, target_sizes: Tensor) -> Tensor:
        partner = torch.arange(pixels.shape[0], device=pixels.device) % target.shape[0]
        mean, spread = self._statistics(pixels, sizes)
        new_mean, new_spread = (each[partner] for each in self._statistics(target, target_sizes))
        gain = (new_spread / spread).clamp(max=self.MAX_GAIN)
        draw = _uniform(pixels)
        chosen, gain = draw < self.prob, torch.where(draw < self.prob * self.negatives, -gain, gain)
        gain, offset = torch.where(chosen, gain, 1), torch.where(chosen, new_mean - gain * mean, 0)
        rows, columns = self._tents(pixels, sizes)
        return pixels.mul_(rows.mT @ gain @ columns).add_(rows.mT @ offset @ columns).clamp_(0, 255)

    def _tents(self, pixels: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
        """For rows and for columns, (B, 1, grid, pixels): each pixel's share in each region; 0 on padding."""
        tents = []
        for axis in (0, 1):
            place = (torch.arange(pixels.shape[2 + axis], device=pixels.device) + 0.5) / sizes[:, axis, None, None]
            region = (place * self.grid - 0.5).clamp(0, self.grid - 1)
            distance = (region - torch.arange(self.grid, device=pixels.device)[:, None]).abs()
            tents.append(((1 - distance).clamp(min=0) * (place < 1))[:, None])
        return tents[0], tents[1]

    def _statistics(self, pixels: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
        """Each region's mean colour (B, 3, grid, grid), and its spread over all channels (B, 1, grid, grid)."""
        rows, columns = (tent / tent.sum(-1, keepdim=True).clamp(min=1e-6) for tent in self._tents(pixels, sizes))
        mean, square = (rows @ values @ columns.mT for values in (pixels, pixels.square()))
        return mean, ((square - mean.square()).mean(1, keepdim=True).clamp(min=0) + 1).sqrt()
