"""Narrow detectors with random weights, saved as their home libraries save them."""

import json
from pathlib import Path

import mmdet
import torch
import transformers
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import init_default_scope
from stock_detector import stock_config
from tiny_run import scene_data, tiny_config
from torch.nn.modules.batchnorm import _BatchNorm

from mmda.apis.training import load_config
from mmda.models.weights.transformers_files import default_processor, quiet_library
from mmda.pipeline.starting import take_architecture
from mmda.presets import FAMILY_PRESETS, preset_config
from mmda.runs.stored_detector import read_stored
from mmda.settings.text import config_text

CLASSES = ("triangle", "dog", "ring", "disc")  # the scenes have disc, square and triangle
ONE_STAGE = ("RetinaNet", "FCOS", "RTMDet")
TRANSFORMERS = ("detr", "rt_detr_v2", "d_fine")
FAMILIES = ("FasterRCNN", *ONE_STAGE, *TRANSFORMERS)
ZOO = Path(mmdet.__file__).parent / ".mim" / "configs"

_RESNET = {
    "backbone": {"depth": 18, "base_channels": 8, "frozen_stages": -1, "norm_eval": False},
    "neck": {"in_channels": [8, 16, 32, 64], "out_channels": 32},
    "bbox_head": {"in_channels": 32, "feat_channels": 32, "stacked_convs": 1},
}
_GROUPS = {"type": "GN", "num_groups": 4}
_STOCK = {
    "RetinaNet": ("retinanet/retinanet_r50_fpn_1x_coco.py", _RESNET),
    "FCOS": ("fcos/fcos_r50-caffe_fpn_gn-head_1x_coco.py", _RESNET | {"bbox_head.norm_cfg": _GROUPS}),
    "RTMDet": (
        "rtmdet/rtmdet_tiny_8xb32-300e_coco.py",
        {
            "backbone": {"widen_factor": 0.125},
            "neck": {"in_channels": [32, 64, 128], "out_channels": 16},
            "bbox_head": {"in_channels": 16, "feat_channels": 16, "stacked_convs": 1},
        },
    ),
    "FasterRCNN": ("faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py", {}),
}
_LAYERS = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
_LAYERS |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "num_queries": 12}
_STAGES = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 32], "depths": [1, 1, 1, 1], "layer_type": "basic"}
_REAL_TIME = _LAYERS | {"encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3, "num_denoising": 8}
_REAL_TIME |= {"encoder_in_channels": [16, 16, 32], "freeze_backbone_batch_norms": False}
_REAL_TIME |= {"backbone_config": {"model_type": "rt_detr_resnet", "out_indices": [2, 3, 4], **_STAGES}}
_MASKED = _LAYERS | {"backbone_config": {"model_type": "resnet", "out_indices": [4], **_STAGES}}
_PATCHES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
TRANSFORMER_CONFIGS = {
    **dict.fromkeys(("detr", "conditional_detr", "table-transformer"), _MASKED),
    "deformable_detr": _LAYERS | {"backbone_config": {"model_type": "resnet", "out_indices": [2, 3, 4], **_STAGES}},
    **dict.fromkeys(("rt_detr", "rt_detr_v2", "d_fine"), _REAL_TIME),
    "yolos": _PATCHES | {"num_detection_tokens": 12, "image_size": [64, 96]},
}


def stock_settings(family):
    """The model zoo's own config, narrowed, for images of up to 128x64."""
    path, narrow = _STOCK[family]
    cfg = Config.fromfile(ZOO / path)
    if family == "FasterRCNN":
        cfg.model = stock_config(tiny_config("source").model)
        cfg.model.roi_head.bbox_head.num_classes = len(CLASSES)
    else:
        cfg.merge_from_dict({f"model.{key}": value for key, value in narrow.items()})
        cfg.model.bbox_head.num_classes = len(CLASSES)
        cfg.model.test_cfg.update(score_thr=0.001, max_per_img=20)
    cfg.model.backbone.init_cfg = None
    for step in (*cfg.test_dataloader.dataset.pipeline, *cfg.val_dataloader.dataset.pipeline, *cfg.test_pipeline):
        step.update({key: (128, 128) if family == "RTMDet" else (128, 64) for key in ("scale", "size") if key in step})
    return cfg


def stock_model(family):
    init_default_scope("mmdet")
    cfg = stock_settings(family)
    torch.manual_seed(0)
    model = revert_sync_batchnorm(MODELS.build(cfg.model))
    model.init_weights()
    if family == "RTMDet":
        for layer in model.bbox_head.rtm_reg:
            torch.nn.init.constant_(layer.bias, 1.5)  # distances, which start at zero
    return cfg, stirred(model, 58 / cfg.model.data_preprocessor.std[0])


def transformers_model(family):
    names = {"id2label": dict(enumerate(CLASSES)), "label2id": {name: n for n, name in enumerate(CLASSES)}}
    config = transformers.AutoConfig.for_model(family, **TRANSFORMER_CONFIGS[family], **names)
    torch.manual_seed(0)
    real_time = TRANSFORMER_CONFIGS[family] is _REAL_TIME
    size = {"height": 64, "width": 96} if real_time else {"shortest_edge": 64, "longest_edge": 128}
    return default_processor(family)(size=size), stirred(transformers.AutoModelForObjectDetection.from_config(config))


@torch.no_grad()
def stirred(model, spread=1.0):
    """Off its initial values, many of which are zero, and with fitting norms, so that boxes differ."""
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.add_(torch.randn_like(parameter) * 0.03)
    norms = [module for module in model.eval().modules() if isinstance(module, _BatchNorm)]
    for norm in norms:
        norm.train().momentum = 1.0
    images = torch.nn.functional.interpolate(torch.randn(16, 3, 2, 3) * spread, (64, 96))
    (model.extract_feat if hasattr(model, "rpn_head") else model)(images)
    for norm in norms:
        norm.momentum = 0.1
    return model.eval()


def saved_with(cfg, model, path):
    meta = {"cfg": config_text(cfg), "dataset_meta": {"classes": CLASSES}}
    torch.save({"state_dict": model.state_dict(), "meta": meta}, path)
    return path


def save_home_model(family, folder):
    """The path that a user would give to --init."""
    if family == "owlvit":
        return save_owlvit(folder / family)
    if family in _STOCK:
        return saved_with(*stock_model(family), folder / f"{family}.pth")
    with quiet_library():
        for part in transformers_model(family):
            part.save_pretrained(folder / family)
    return folder / family


def save_owlvit(folder, width=16):
    """With a tokenizer of single letters."""
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = ["!", *letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    sizes = {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = sizes | {"vocab_size": len(words), "max_position_embeddings": 32}
    text |= {"bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
    vision = sizes | {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    with quiet_library():
        config = transformers.OwlViTConfig(text_config=text, vision_config=vision, projection_dim=width)
        model = transformers.OwlViTForObjectDetection(config)
        for parameter in (*model.box_head.parameters(), *model.class_head.parameters()):
            torch.nn.init.normal_(parameter, std=0.2)
        model.save_pretrained(folder)
    transformers.OwlViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({word: number for number, word in enumerate(words)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    return folder


def family_config(model, method, scenes=None, work_dir="unused", **options):
    """The config that `mmda adapt --init model` takes. Options are dotted names with __ for the dots."""
    preset = FAMILY_PRESETS.get(read_stored(str(model)).spec()["type"])
    if preset is None:
        cfg = tiny_config(method, scenes, work_dir)
        take_architecture(cfg, read_stored(str(model)))
    else:
        settings = {"init": model, "train_cfg.max_iters": 3, "precision": "float32", "work_dir": str(work_dir)}
        cfg = load_config(preset_config(preset, method), settings)
    if scenes:
        cfg.data = scene_data(scenes)
    if scenes and cfg.get("labeller"):
        cfg.labeller = tiny_config(method, scenes).labeller
    cfg.merge_from_dict({key.replace("__", "."): value for key, value in options.items()})
    return cfg
