"""Compiling the step. It has no shape that depends on the data, so it compiles as one graph."""

import torch
from torch import nn

GRAPHS = 64  # one for each pair of size and box-count buckets, and phase; later ones run uncompiled


def compile_step(model: nn.Module, device: torch.device) -> None:
    """On a GPU, the forward and backward passes then replay as CUDA graphs."""
    torch._dynamo.config.cache_size_limit = GRAPHS
    model.compile(dynamic=False, mode="reduce-overhead" if device.type == "cuda" else None)
