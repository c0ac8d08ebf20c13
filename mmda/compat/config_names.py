"""MMEngine resolves `package::path` for its own packages only. Add ours."""

from pathlib import Path

from mmengine.config import Config

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the tree inside the package; a checkout holds it beside the package.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
PREFIX = "mmda::"


def expand_config_name(name: str) -> str:
    return str(CONFIG_DIR / name.removeprefix(PREFIX)) if name.startswith(PREFIX) else name


def accept_mmda_configs() -> None:
    resolve = Config._get_cfg_path
    Config._get_cfg_path = staticmethod(  # type: ignore[method-assign]
        lambda cfg_path, filename: resolve(expand_config_name(cfg_path), filename)
    )
