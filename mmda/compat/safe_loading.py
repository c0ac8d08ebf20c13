"""MMEngine pickles log buffers into checkpoints, which torch's safe loader refuses."""

import zipfile
from typing import Any

import torch


class _Inert:
    """Stands in for any object that a file asks for, so that none of the file's code runs."""

    def __new__(cls, *args: Any, **kwargs: Any) -> "_Inert":
        return super().__new__(cls)

    def __setstate__(self, state: Any) -> None:
        pass


def load_tensors_and_data(path: str) -> Any:
    """Load with `weights_only`, replacing whatever is not a tensor or plain data."""
    names = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    stand_ins: list[Any] = [(type("Inert", (_Inert,), {}), name) for name in names]
    with torch.serialization.safe_globals(stand_ins):
        return torch.load(path, map_location="cpu", weights_only=True)
