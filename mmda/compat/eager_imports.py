"""MMEngine and MMDetection import transformers whenever it is installed, which adds seconds to every command."""

import sys
from importlib import import_module

_IMPORTERS = ("mmengine.optim", "mmdet.models", "mmdet.datasets")


def import_without_transformers() -> None:
    """They only need it for Adafactor and the text-prompted detectors. For those, import it before mmda."""
    if "transformers" in sys.modules:
        return
    sys.modules["transformers"] = None  # type: ignore[assignment]  # so that importing it fails
    try:
        for name in _IMPORTERS:
            import_module(name)
    finally:
        del sys.modules["transformers"]
