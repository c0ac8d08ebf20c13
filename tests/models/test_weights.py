"""Pretrained backbones, hub names, and MMDetection's older checkpoints."""

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from families import CLASSES, stock_model
from mmdet.registry import MODELS
from mmengine.registry import init_default_scope

from mmda import apis
from mmda.apis.training import load_config
from mmda.errors import InputError
from mmda.formats import load_image
from mmda.models.weights import hub
from mmda.pipeline.resolve import set_classes
from mmda.presets import CONFIG_DIR, preset_config
from mmda.runs.stored_detector import read_model


@pytest.fixture
def uploaded(tmp_path, monkeypatch):
    """Puts torchvision's ResNet of a depth where the hub's would be, and records what is asked for."""

    def upload(depth):
        state, asked = getattr(torchvision.models, f"resnet{depth}")().state_dict(), []
        safetensors.torch.save_file(state, path := tmp_path / "model.safetensors")
        monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args, **_: None)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *a, **k: asked.append((*a, k)) or str(path))
        return state, asked

    return upload


@pytest.mark.parametrize(
    ("preset", "depth", "backbone"), [("small", 18, "SEAdaptorResNet"), ("small", 18, "ResNet"), ("c4", 50, "ResNet")]
)
def test_imagenet_weights_fill_the_backbone_and_res5(preset, depth, backbone, uploaded):
    state, asked = uploaded(depth)
    init_default_scope("mmdet")
    cfg = load_config(preset_config(preset, "source"), {"model.backbone.type": backbone})
    set_classes(cfg, CLASSES)
    model = MODELS.build(cfg.model)
    model.init_weights()
    found = model.backbone.state_dict() | (model.roi_head.shared_head.state_dict() if preset == "c4" else {})
    torch.testing.assert_close(found, {key: value for key, value in state.items() if not key.startswith("fc.")})
    name = f"timm/resnet{depth}.tv_in1k"
    assert asked == [(name, "model.safetensors", {"revision": hub.PINNED[name]})]


def test_a_revision_can_be_named_and_every_config_has_one_pinned(uploaded):
    asked = uploaded(18)[1]
    hub.download("hf://owner/model@v2", hub.WEIGHTS, "")
    assert asked == [("owner/model", "model.safetensors", {"revision": "v2"})]
    texts = "".join(path.read_text() for path in CONFIG_DIR.rglob("*.py"))
    assert {text.split('"')[0] for text in texts.split("hf://")[1:]} <= hub.PINNED.keys()


@pytest.mark.parametrize(
    "name", ["hf://", "hf://resnet", "hf://a/b/c", "hf:/a/b", "hf://a b/c", "HF://a/b", "hf://a/.."]
)
def test_a_malformed_hub_name_is_explained(name):
    with pytest.raises(InputError, match="Write hf://owner/model"):
        read_model(name)


OLD_MODEL = """
model = dict(
    type='FasterRCNN', pretrained='torchvision://resnet18',
    backbone=dict(type='ResNet', depth=18, base_channels=16, out_indices=(1, 2, 3), style='pytorch'),
    neck=dict(type='FPN', in_channels=[32, 64, 128], out_channels=64, num_outs=4),
    rpn_head=dict(
        type='RPNHead', in_channels=64, feat_channels=64, anchor_scales=[2.5, 4], anchor_ratios=[0.5, 1.0, 2.0],
        anchor_strides=[8, 16, 32, 64], target_means=[.0, .0, .0, .0], target_stds=[1.0, 1.0, 1.0, 1.0],
        loss_cls=dict(type='CrossEntropyLoss', use_sigmoid=True), loss_bbox=dict(type='L1Loss')),
    %s)
test_cfg = dict(
    rpn=dict(nms_across_levels=False, nms_pre=50, nms_post=30, max_num=30, nms_thr=0.7, min_bbox_size=0),
    rcnn=dict(score_thr=0.05, nms=dict(type='nms', iou_thr=0.5), max_per_img=100))
img_norm_cfg = dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], to_rgb=True)
test_pipeline = [
    dict(type='MultiScaleFlipAug', img_scale=(128, 64), transforms=[
        dict(type='Resize', keep_ratio=True), dict(type='Normalize', **img_norm_cfg)])]
data = dict(test=dict(ann_file='data/' + 'val.json', pipeline=test_pipeline))
"""
OLD_PARTS = """bbox_roi_extractor=dict(
        type='SingleRoIExtractor', roi_layer=dict(type='RoIAlign', out_size=7, sample_num=2), out_channels=64,
        featmap_strides=[8, 16, 32]),
    bbox_head=dict(
        type='Shared2FCBBoxHead', in_channels=64, fc_out_channels=32, roi_feat_size=7, num_classes=4,
        target_means=[0., 0., 0., 0.], target_stds=[0.1, 0.1, 0.2, 0.2], loss_bbox=dict(type='L1Loss'))"""


@pytest.mark.parametrize("has_roi_head", [False, True])
def test_a_model_zoo_file_of_2020_gives_the_same_boxes(has_roi_head, home_model, scenes, tmp_path):
    parts = f"roi_head=dict(type='StandardRoIHead', {OLD_PARTS})" if has_roi_head else OLD_PARTS
    text = f"/mnt/mmdetection/configs/_base_/models/faster_rcnn.py\n{OLD_MODEL % parts}\n/mnt/own.py\n_base_ = ['a.py']"
    state = stock_model("FasterRCNN")[1].state_dict()
    state = {key if has_roi_head else key.removeprefix("roi_head."): value for key, value in state.items()}
    torch.save({"state_dict": state, "meta": {"config": text, "CLASSES": CLASSES}}, tmp_path / "old.pth")
    image = load_image(scenes / "clear/0001.png").repeat(2, 0).repeat(2, 1)
    found, expected = (apis.Detector(path)(image) for path in (tmp_path / "old.pth", home_model("FasterRCNN")))
    assert len(expected.scores) > 3
    np.testing.assert_array_equal(found.boxes, expected.boxes)


def test_a_config_inside_a_checkpoint_is_never_run(tmp_path):
    text = f"model = dict(type=open({str(tmp_path / 'ran')!r}, 'w'))"
    torch.save({"state_dict": {}, "meta": {"cfg": text}}, tmp_path / "odd.pth")
    with pytest.raises(InputError, match="not plain data"):
        read_model(str(tmp_path / "odd.pth"))
    assert not (tmp_path / "ran").exists()


def test_a_timeout_of_years_is_one_that_a_socket_can_wait_for(monkeypatch):
    settings = huggingface_hub.constants
    monkeypatch.setattr(settings, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: settings.HF_HUB_ETAG_TIMEOUT)
    assert 3600 < hub.download("hf://owner/model", "config.json", "") * 1000 < 2**31
