"""Files of older format versions, as today's code needs them."""

from typing import Any

from mmengine.config import Config

from mmda.presets import CONFIG_DIR

_BESIDE_THE_DETECTOR = ("alignment.", "teacher.")


def upgrade_model(content: dict[str, Any]) -> None:
    """A model file or a checkpoint. Version 1 had one family, and the adapter's weights lay among the detector's."""
    if content["format_version"] < 4 and isinstance(content.get("committee"), dict):
        content["committee"]["power"] = 2  # its vote was always the quadratic mean
    if content["format_version"] > 1 or not isinstance(content.get("model"), dict):
        return
    content["model"] = {**content["model"], "type": "BatchedFasterRCNN"}
    if training := content.get("training"):
        training["hooks"] = {}
        training["state_dict"] = {
            key if key.startswith(_BESIDE_THE_DETECTOR) else f"detector.{key}": value
            for key, value in training["state_dict"].items()
        }


def upgrade_config(cfg: Config) -> None:
    """A run's config.py. Version 1 had no `phases`: its `baseline` and `labeller` sections implied today's."""
    if "phases" not in cfg and "baseline" in cfg:
        cfg.phases = Config.fromfile(CONFIG_DIR / "_base_" / "methods" / "labeller.py").phases
        cfg.setdefault("labeller", None)
        for key in ("others", "unsure", "share"):
            cfg.phases.label.pop(key)
        cfg.phases.pop("audition")
        cfg.get("train_dataloader", {}).pop("persistent_workers", None)


def kept_unlisted(labels_digest: str | None, images: int) -> bool:
    """Up to version 2, a run left unlabelled the images that it would never draw, and kept them in its sampler."""
    return (labels_digest or "").startswith(f"{images} images")


def comparable(stored: dict[str, Any], current: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Two identities, without what version 1 did not record."""
    if "phases" in stored:
        return stored, current
    loader = {key: value for key, value in stored["train_dataloader"].items() if key != "persistent_workers"}
    return stored | {"train_dataloader": loader}, {key: value for key, value in current.items() if key in stored}
