"""`hf://owner/model`, or `hf://owner/model@revision`: files from huggingface.co."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mmda.errors import InputError

HUB = "hf://"
WEIGHTS = "model.safetensors"
_DAY = 86_400
_NAME = re.compile(r"(\w(?:[\w.-]*\w)?/\w(?:[\w.-]*\w)?)(?:@(\w[\w./-]*))?", re.ASCII)
# The commits that the presets and the docs' figures use, so that an upload cannot change a result.
PINNED = {
    "timm/resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "timm/convnext_femto.d1_in1k": "1e0c02df687c47abf0819e1a4f858293e17e0c50",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
}


def is_hub_name(name: str) -> bool:
    """Also a mistyped one, or one whose slashes a path object has merged, so that `download` can explain."""
    return name.lower().startswith("hf:")


class DownloadError(InputError):
    pass


class Download(NamedTuple):
    name: str
    remedy: str  # what to do with a copy from elsewhere
    needed: bool = True


def download(name: str, file: str, remedy: str) -> str:
    """The path of one of the model's files, from the cache if it is there."""
    if file == WEIGHTS:
        _announce([name])
    return _download(name, file, remedy)


def fetch(downloads: Sequence[Download]) -> None:
    """Say which weights are to be downloaded, get them all, and name together the needed ones that failed."""
    _announce([own.name for own in downloads])
    failures = []
    for own in dict.fromkeys(downloads):
        try:
            _download(own.name, WEIGHTS, own.remedy)
        except DownloadError as error:
            failures += [str(error)] * own.needed
    if failures:
        raise DownloadError("\n".join(failures))


def locate(name: str) -> tuple[str, str | None]:
    """The repository and its revision."""
    match = _NAME.fullmatch(name.removeprefix(HUB)) if name.startswith(HUB) else None
    if match is None or ".." in name or "--" in match[1]:
        raise InputError(f"{name} is not a model's name. Write hf://owner/model, or hf://owner/model@revision.")
    return match[1], match[2] or PINNED.get(match[1])


def _library() -> Any:
    import huggingface_hub.constants as settings  # slow to import, and most commands never need it

    # A timeout of weeks, as set for a slow mirror, overflows in its HTTP client.
    settings.HF_HUB_ETAG_TIMEOUT = min(settings.HF_HUB_ETAG_TIMEOUT, _DAY)
    return sys.modules["huggingface_hub"]


def _cached(name: str, file: str) -> str | None:
    repository, revision = locate(name)
    try:
        path = _library().try_to_load_from_cache(repository, file, revision=revision)
    except ValueError as error:
        raise InputError(f"{name} is not a model's name: {error}") from error
    return path if isinstance(path, str) else None


def _announce(names: Sequence[str]) -> None:
    sizes = {}
    for repository, revision in (locate(name) for name in dict.fromkeys(names) if not _cached(name, WEIGHTS)):
        with suppress(Exception):  # the download will fail too, and say so
            address = _library().hf_hub_url(repository, WEIGHTS, revision=revision)
            sizes[repository] = (_library().get_hf_file_metadata(address).size or 0) / 1e6
    if sizes:
        each = ", ".join(f"{repository} ({size:.0f} MB)" for repository, size in sizes.items())
        print(
            f"Downloading {sum(sizes.values()):.0f} MB of weights from huggingface.co, once: {each}.", file=sys.stderr
        )


def _download(name: str, file: str, remedy: str) -> str:
    if path := _cached(name, file):
        return path
    repository, revision = locate(name)
    try:
        return _library().hf_hub_download(repository, file, revision=revision)
    except Exception as error:  # the hub's errors share no base class
        raise DownloadError(
            f"Could not download {file} from huggingface.co/{repository} ({type(error).__name__}). "
            f"Fetch it elsewhere, and {remedy}."
        ) from error
