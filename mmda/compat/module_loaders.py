"""MMEngine and mmcv call `pkgutil.find_loader`, which Python 3.14 removed."""

import importlib.util
import pkgutil
from typing import Any


def _find_loader(name: str) -> Any:
    spec = importlib.util.find_spec(name)
    return spec and spec.loader


def provide_find_loader() -> None:
    pkgutil.find_loader = _find_loader  # type: ignore[attr-defined]
