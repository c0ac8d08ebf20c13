"""The `mmda` commands as Python calls. Each loads on first use, so `check` and `score` never import torch."""

import gc
from importlib import import_module
from typing import Any

_MODULES = {
    "adapt": "adapting",
    "check": "checking",
    "Detector": "detector",
    "evaluate": "training",
    "load_config": "training",
    "train": "training",
    "export": "exporting",
    "pick": "picking",
    "predict": "predicting",
    "report": "reporting",
    "score": "scoring",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    collecting = gc.isenabled()
    gc.disable()  # torch and MMDetection load half a million lasting objects, which it would scan again and again
    try:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    finally:
        if collecting:
            gc.enable()


def __dir__() -> list[str]:
    return __all__
