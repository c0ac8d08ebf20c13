"""`hf://owner/model`, or `hf://owner/model@revision`: files from huggingface.co."""

import re

from mmda.errors import InputError

HUB = "hf://"
WEIGHTS = "model.safetensors"
_NAME = re.compile(r"(\w(?:[\w.-]*\w)?/\w(?:[\w.-]*\w)?)(?:@(\w[\w./-]*))?", re.ASCII)
# The commits that the presets and the docs' figures use, so that an upload cannot change a result.
PINNED = {
    "timm/resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}


def is_hub_name(name: str) -> bool:
    """Also a mistyped one, or one whose slashes a path object has merged, so that `download` can explain."""
    return name.lower().startswith("hf:")


def download(name: str, file: str, remedy: str) -> str:
    """The path of one of the model's files, from the cache if it is there."""
    match = _NAME.fullmatch(name.removeprefix(HUB)) if name.startswith(HUB) else None
    if match is None or ".." in name or "--" in match[1]:
        raise InputError(f"{name} is not a model's name. Write hf://owner/model, or hf://owner/model@revision.")
    import huggingface_hub  # slow to import, and most commands never need it

    repository, revision = match[1], match[2] or PINNED.get(match[1])
    try:
        cached = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
        return (
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(repository, file, revision=revision)
        )
    except Exception as error:  # the hub's errors share no base class
        raise InputError(
            f"Could not download {file} from huggingface.co/{repository} ({type(error).__name__}). "
            f"Fetch it elsewhere, and {remedy}."
        ) from error
