"""results.json: the scores, and what is needed to trust and repeat them."""

import platform
import resource
import sys
from importlib.metadata import version
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import get_world_size

from mmda import __version__
from mmda.datasets.domains import DomainSets
from mmda.models.precision import default_device
from mmda.runs.names import RESULTS_VERSION
from mmda.settings.text import plain


def results_content(cfg: Config, sets: DomainSets, scores: dict[str, Any], precision: str) -> dict[str, Any]:
    return {
        "format_version": RESULTS_VERSION,
        "name": cfg.name,
        "work_dir": str(cfg.work_dir),
        "scores": scores,
        "data": sets.describe() | {"settings": plain(cfg.data)},
        "versions": versions(),
        "hardware": {
            "device": default_device().type,
            "ranks": get_world_size(),
            "threads": torch.get_num_threads(),
            "precision": precision,
            "peak_memory_mb": peak_memory_mb(),
        },
    }


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("torch", "torchvision", "mmdet", "mmengine")}
    return {"mmda": __version__, "python": platform.python_version(), **packages}


def peak_memory_mb() -> float:
    """This process's peak resident memory."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20
