"""3x3 convolutions with a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray (2016).

It is three matrix products, so a CPU without 16-bit instructions runs it, and its gradients, at its best rate.
"""

from types import MethodType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TILE, SPAN = 4, 6  # a side of the output and of the input of one tile
FEWEST_CHANNELS, FEWEST_POSITIONS = 64, 512


def _both_axes(rows: list[list[float]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float64, device="cpu")
    return torch.kron(matrix, matrix).float()


_INPUT = _both_axes(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = _both_axes(
    [
        [1 / 4, 0, 0],
        [-1 / 6, -1 / 6, -1 / 6],
        [-1 / 6, 1 / 6, -1 / 6],
        [1 / 24, 1 / 12, 1 / 6],
        [1 / 24, -1 / 12, 1 / 6],
        [0, 0, 1],
    ]
)
_OUTPUT = _both_axes([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


def _tiles(maps: Tensor, span: int) -> Tensor:
    """(B, C, H, W) to (span * span, tiles * C). A span over TILE takes in the neighbours."""
    margin, (height, width) = (span - TILE) // 2, maps.shape[2:]
    padded = F.pad(maps.permute(0, 2, 3, 1), (0, 0, margin, margin + -width % TILE, margin, margin + -height % TILE))
    return padded.unfold(1, span, TILE).unfold(2, span, TILE).permute(4, 5, 0, 1, 2, 3).reshape(span * span, -1)


def _spectrum(maps: Tensor) -> Tensor:
    return (_INPUT @ _tiles(maps, SPAN)).view(SPAN * SPAN, -1, maps.shape[1])


def _kernel(weight: Tensor) -> Tensor:
    return (_KERNEL @ weight.permute(2, 3, 0, 1).reshape(9, -1)).view(SPAN * SPAN, *weight.shape[:2])


def _maps(products: Tensor, like: Tensor) -> Tensor:
    count, _, height, width = like.shape
    rows, columns, channels = -(-height // TILE), -(-width // TILE), products.shape[2]
    tiles = (_OUTPUT @ products.flatten(1)).view(TILE, TILE, count, rows, columns, channels)
    whole = torch.empty(count, channels, rows * TILE, columns * TILE, memory_format=torch.channels_last)
    whole.permute(0, 2, 3, 1).view(count, rows, TILE, columns, TILE, channels).copy_(tiles.permute(2, 3, 0, 4, 1, 5))
    # Never a view, which could not be changed in place afterwards.
    return whole if whole.shape[2:] == like.shape[2:] else whole[..., :height, :width].clone()


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor) -> Tensor:
        spectrum = _spectrum(maps)
        ctx.save_for_backward(spectrum if ctx.needs_input_grad[1] else None, weight)
        return _maps(spectrum @ _kernel(weight).mT, maps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (spectrum, weight), of_maps, of_weight = ctx.saved_tensors, None, None
        if ctx.needs_input_grad[0]:
            of_maps = _maps(_spectrum(gradient) @ _kernel(weight.flip(2, 3)), gradient)
        if spectrum is not None:
            products = (_OUTPUT.T @ _tiles(gradient, TILE)).view(SPAN * SPAN, -1, len(weight))
            taps = _KERNEL.T @ (products.mT @ spectrum).flatten(1)
            of_weight = taps.view(3, 3, *weight.shape[:2]).permute(2, 3, 0, 1)
        return of_maps, of_weight


def convolve(maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.conv2d` with a padding of 1, to about 1e-6 of the result's size."""
    result = _Convolution.apply(maps, weight)
    return result if bias is None else result.add_(bias[:, None, None])


def _forward(conv: nn.Conv2d, maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    plain = torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu") or not maps.is_cpu
    # On few positions, transforming the kernel costs more than is saved.
    if plain or maps.dtype != torch.float32 or maps[:, 0].numel() < max(2 * max(weight.shape[:2]), FEWEST_POSITIONS):
        return nn.Conv2d._conv_forward(conv, maps, weight, bias)
    return convolve(maps, weight, bias)


def use_winograd(model: nn.Module) -> None:
    """Where it pays. With AVX-512, direct convolutions are twice as fast, and the copies here are not."""
    if torch.backends.cpu.get_cpu_capability() != "AVX2":
        return
    for conv in model.modules():
        if type(conv) is nn.Conv2d and min(conv.weight.shape[:2]) >= FEWEST_CHANNELS:
            form = (conv.kernel_size, conv.stride, conv.padding, conv.dilation, conv.groups, conv.padding_mode)
            if form == ((3, 3), (1, 1), (1, 1), (1, 1), 1, "zeros"):
                conv._conv_forward = MethodType(_forward, conv)  # type: ignore[method-assign]
