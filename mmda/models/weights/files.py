"""Weights files: reading them safely, and filling a module from them."""

import os
import zipfile
from collections.abc import Mapping
from typing import Any

from mmda.compat.safe_loading import load_tensors_and_data

import safetensors.torch
from torch import Tensor, nn

from mmda.errors import InputError
from mmda.models.weights.hub import WEIGHTS, download, is_hub_name

ADAPTOR = ".adaptor."  # as an optional key: a bank may start untrained, but a trained one is never dropped


def read_weights(name: str, remedy: str = "give its path") -> dict:
    """A checkpoint with a `state_dict`, from `hf://owner/model` or from a file. `remedy` is for a failed download."""
    path = download(name, WEIGHTS, remedy) if is_hub_name(name) else os.path.expanduser(name)
    if not os.path.isfile(path):
        raise InputError(f"There is no weights file {path}.")
    if zipfile.is_zipfile(path) and not is_whole(path):
        raise InputError(f"{path} is damaged: a block does not match its checksum.")
    try:
        is_safetensors = path.lower().endswith(".safetensors")
        content: Any = safetensors.torch.load_file(path) if is_safetensors else load_tensors_and_data(path)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path} is damaged or is not a weights file ({type(error).__name__}).") from error
    if isinstance(content, dict) and "state_dict" not in content:
        content = {"state_dict": content}
    state = content["state_dict"] if isinstance(content, dict) else None
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise InputError(f"{path} holds no state_dict of tensors.")
    content["state_dict"] = {key.removeprefix("module."): value for key, value in state.items()}
    return content


def is_whole(path: str | os.PathLike) -> bool:
    """Whether a file of `torch.save`'s passes its checksums, which `torch.load` never looks at."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except Exception:  # damaged headers raise nearly anything
        return False


def load_weights(module: nn.Module, state: Mapping[str, Tensor], name: str, optional: tuple[str, ...] = ()) -> None:
    """Fill `module` from `state`. Keys that contain one of `optional` may be on one side only.

    A part of `state` that `module` lacks altogether, such as a classifier, is passed over.
    """
    own = module.state_dict()
    optional = (*optional, "num_batches_tracked")
    faults = [f"{key} is missing" for key in own if key not in state and not any(o in key for o in optional)]
    parts = {key.split(".")[0] for key in own}
    extra = [key for key in state if key not in own and key.split(".")[0] in parts]
    faults += [f"{key} has no place" for key in extra if not any(o in key for o in optional if o != ADAPTOR)]
    faults += [
        f"{key} is {tuple(state[key].shape)}, not {tuple(value.shape)}"
        for key, value in own.items()
        if key in state and state[key].shape != value.shape
    ]
    if faults:
        raise InputError(f"{name} does not fit the model, in {len(faults)} places: {'; '.join(faults[:3])}.")
    if broken := next((key for key in own if key in state and not state[key].isfinite().all()), None):
        raise InputError(f"{name} is damaged: {broken} holds values that are not numbers.")
    module.load_state_dict({key: state.get(key, value) for key, value in own.items()})
