"""Choosing the device and the number format from the hardware."""

from contextlib import AbstractContextManager, nullcontext

import torch

from mmda.errors import InputError

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def default_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def choose_precision(name: str, device: torch.device) -> str:
    """Resolve `auto` (bfloat16 on a CPU that has it, else float32) and `amp` (the device's 16-bit type)."""
    if name == "auto":
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
        return "bfloat16" if device.type == "cpu" and native else "float32"
    if name == "amp":
        old_gpu = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
        return "float16" if old_gpu else "bfloat16"
    if name not in DTYPES:
        raise InputError(f"precision is {name!r}. Use auto, amp, {', '.join(DTYPES)}.")
    return name


def autocast(precision: str, device: torch.device) -> AbstractContextManager:
    if precision == "float32":
        return torch.autocast(device.type, enabled=False)
    # In older torch, a cast cached under no_grad is reused, and its weight gets no gradient.
    return torch.autocast(device.type, DTYPES[precision], cache_enabled=False)


def full_precision(like: torch.Tensor | None) -> AbstractContextManager:
    """Suspend autocast on the device of `like`."""
    return nullcontext() if like is None or like.is_meta else torch.autocast(like.device.type, enabled=False)
