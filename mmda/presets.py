"""The configs that `mmda adapt` chooses among: configs/_base_/presets/PRESET/METHOD.py."""

from pathlib import Path

from mmda.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the tree inside the package; a checkout holds it beside the package.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
DEFAULT_PRESET, DEFAULT_METHOD = "committee", "fused"
SOURCE_FREE = "source-free"  # the default method, where there are no labels
PLAIN_PRESET = "small"  # the default for other methods, and for a Faster R-CNN of the user's
FAMILY_PRESETS = {"OneStageDetector": "one-stage", "TransformersDetector": "transformers"}  # chosen by --init
CONVNEXT = CONFIG_DIR / "_base_" / "parts" / "convnext.py"
_PRESETS = CONFIG_DIR / "_base_" / "presets"


def presets() -> list[str]:
    """Those with a detector of their own."""
    return sorted({path.parent.name for path in _PRESETS.glob("*/*.py")} - set(FAMILY_PRESETS.values()))


def methods(preset: str = PLAIN_PRESET) -> list[str]:
    return sorted(path.stem for path in (_PRESETS / preset).glob("*.py"))


def preset_config(preset: str, method: str) -> Path:
    if preset not in (*presets(), *FAMILY_PRESETS.values()):
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(presets())}.")
    if method not in methods(preset):
        raise InputError(
            f"The method {method!r} does not work with the preset {preset}. Choose from {', '.join(methods(preset))}."
        )
    return _PRESETS / preset / f"{method}.py"
