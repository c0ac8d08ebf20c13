"""A narrow model with random weights on a few drawn images: whole runs in seconds, with no download."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from mmengine.config import Config

from mmda.apis.training import load_config
from mmda.demo.scenes import write_set
from mmda.presets import preset_config
from mmda.settings.text import config_text

UNTRAINED = {"model.backbone.init_cfg": None, "model.backbone.zero_init_residual": False}
NARROW = UNTRAINED | {
    "model.backbone.base_channels": 16,  # with fewer, oneDNN's strided 1x1 gradient can crash on AVX-512
    "model.backbone.out_indices": (1, 2, 3),
    "model.neck.in_channels": [32, 64, 128],
    "model.neck.num_outs": 4,
    "model.rpn_head.anchor_generator.strides": [8, 16, 32, 64],
    "model.roi_head.bbox_roi_extractor.featmap_strides": [8, 16, 32],
    "model.roi_head.bbox_head.fc_out_channels": 32,
    "model.train_cfg.rpn_proposal.nms_pre": 50,
    "model.train_cfg.rpn_proposal.max_per_img": 40,
    "model.train_cfg.rcnn.sampler.num": 16,
    "model.test_cfg.rpn.nms_pre": 50,
    "model.test_cfg.rpn.max_per_img": 30,
    "precision": "float32",
}


def write_scenes(root: Path) -> Path:
    """Small sets, each a folder with its COCO file beside it, and a foundation model's weights."""
    for seed, (name, count) in enumerate({"clear": 5, "clear_val": 3, "hazy": 4, "hazy_val": 3}.items()):
        write_set(root / name, count, hazy="hazy" in name, seed=seed, size=(96, 64))
    safetensors.torch.save_file(random_dinov2(), root / "dinov2.safetensors")
    return root


def random_dinov2(width: int = 64, blocks: int = 2) -> dict[str, torch.Tensor]:
    layers = {"embeddings.patch_embeddings.projection": (width, 3, 14, 14), "layernorm": (width,)}
    shapes = {"embeddings.cls_token": (1, 1, width), "embeddings.position_embeddings": (1, 10, width)}
    for block in (f"encoder.layer.{number}" for number in range(blocks)):
        square = ["attention.attention.query", "attention.attention.key", "attention.attention.value"]
        layers |= {
            f"{block}.{name}": (width, width) for name in [*square, "attention.output.dense", "mlp.fc1", "mlp.fc2"]
        }
        layers |= {f"{block}.norm{number}": (width,) for number in (1, 2)}
        shapes |= {f"{block}.layer_scale{number}.lambda1": (width,) for number in (1, 2)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    generator = torch.Generator().manual_seed(0)
    return {
        name: torch.randn(shape, generator=generator) * (0.5 if len(shape) == 1 else 0.1)
        for name, shape in shapes.items()
    }


def scene_data(scenes: Path) -> dict[str, Any]:
    def labelled(name: str) -> dict[str, str]:
        return {"labels": f"{name}.json", "images": name}

    return {
        "root": str(scenes),
        "source": {"train": labelled("clear"), "val": labelled("clear_val")},
        "target": {"train": {"images": "hazy"}, "val": labelled("hazy_val")},
    }


def tiny_config(
    method: str = "se-center", scenes: Path | None = None, work_dir: Any = "unused", **options: Any
) -> Config:
    """Options are dotted names with __ for the dots."""
    cfg = load_config(preset_config("small", method), NARROW | {"train_cfg.max_iters": 3, "work_dir": str(work_dir)})
    if scenes:
        cfg.data = scene_data(scenes)
    if cfg.get("labeller"):
        cfg.labeller.others = []
    if scenes and cfg.get("labeller"):
        cfg.labeller.foundation.weights, cfg.labeller.threshold = str(scenes / "dinov2.safetensors"), 0.1
        cfg.labeller.model.backbone.hidden, cfg.labeller.model.roi_head = 16, cfg.model.roi_head
        cfg.labeller.model.update(train_cfg=cfg.model.train_cfg, test_cfg=cfg.model.test_cfg)
    cfg.merge_from_dict({key.replace("__", "."): value for key, value in options.items()})
    return cfg


def write_config(cfg: Config, path: Path) -> Path:
    path.write_text(config_text(cfg))
    return path
