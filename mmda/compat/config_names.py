"""MMEngine resolves `package::path` for its own packages only. Add ours."""

from mmengine.config import Config

from mmda.presets import CONFIG_DIR

PREFIX = "mmda::"


def expand_config_name(name: str) -> str:
    return str(CONFIG_DIR / name.removeprefix(PREFIX)) if name.startswith(PREFIX) else name


def accept_mmda_configs() -> None:
    resolve = Config._get_cfg_path
    Config._get_cfg_path = staticmethod(  # type: ignore[method-assign]
        lambda cfg_path, filename: resolve(expand_config_name(cfg_path), filename)
    )
