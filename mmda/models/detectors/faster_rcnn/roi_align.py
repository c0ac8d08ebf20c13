"""RoIAlign as a weighted sum of table rows: one channels-last lookup for every level and image."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mmda.structures import Pyramid


def roi_align(pyramid: Pyramid, boxes: Tensor, levels: Tensor, bins: int, samples: int, step: int = 1) -> Tensor:
    """Pool `boxes` (B, R, 4) from `levels` (B, R) into channels-last (B * R, C, bins, bins).

    Equals mmcv's aligned, averaging RoIAlign with `samples` as its sampling ratio. A ratio of 0
    adapts to each box, and costs one read from the device. `step` keeps every nth row and column of bins.
    """
    start, height, width, stride = pyramid.geometry(levels)
    x1, y1, x2, y2 = (boxes / stride[..., None] - 0.5).unbind(-1)
    y, y_weights = (part[:, :, ::step] for part in _taps(y1, y2, height, bins, samples))
    x, x_weights = (part[:, :, ::step] for part in _taps(x1, x2, width, bins, samples))
    first = pyramid.rows(start[..., None, None] + y * width[..., None, None]).int()
    # Dimensions: image, RoI, bin row, bin column, tap row, tap column.
    rows = first[:, :, :, None, :, None] + x.int()[:, :, None, :, None, :]
    weights = y_weights[:, :, :, None, :, None] * x_weights[:, :, None, :, None, :]
    taps = y.shape[-1] * x.shape[-1]
    pooled = _WeightedRows.apply(pyramid.table.flatten(0, 1), rows.reshape(-1, taps), weights.reshape(-1, taps))
    return pooled.view(-1, y.shape[2], x.shape[2], pooled.shape[-1]).permute(0, 3, 1, 2)


def _taps(low: Tensor, high: Tensor, size: Tensor, bins: int, samples: int) -> tuple[Tensor, Tensor]:
    """Along one axis, the pixels (B, R, bins, taps) that each bin interpolates, and their weights."""
    low, step, size = (value[..., None, None] for value in (low, (high - low) / bins, size))
    count = torch.full_like(step, samples) if samples else step.ceil().clamp(min=1)
    index = torch.arange(samples or int(count.max()), device=low.device)
    points = low + step * torch.arange(bins, device=low.device)[:, None] + step * (index + 0.5) / count
    share = ((points >= -1) & (points <= size) & (index < count)) / count
    points = torch.minimum(points.clamp(min=0), size - 1)
    before = points.floor()
    pixels = torch.cat([before, torch.minimum(before + 1, size - 1)], -1).long()
    return pixels, torch.cat([(1 - points + before) * share, (points - before) * share], -1)


class _WeightedRows(torch.autograd.Function):
    """A sparse matrix times the table. The gradient is the same product, transposed."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        weights = weights.to(table.dtype)
        ctx.save_for_backward(rows, weights)
        ctx.table_rows = table.shape[0]
        return F.embedding_bag(rows, table, per_sample_weights=weights, mode="sum")

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        rows, weights = ctx.saved_tensors
        ranked, order = rows.flatten().sort(stable=True)
        offsets = torch.searchsorted(ranked, torch.arange(ctx.table_rows, dtype=rows.dtype, device=rows.device))
        readers, weights = order // rows.shape[1], weights.flatten().index_select(0, order)
        total = F.embedding_bag(readers, grad.contiguous(), offsets, per_sample_weights=weights, mode="sum")
        return total, None, None
