"""What the export tests share."""

from pathlib import Path

import cv2
import numpy as np
import torch
from support import build_model
from tiny_run import UNTRAINED, tiny_config

from mmda import apis
from mmda.presets import preset_config
from mmda.runs.model_file import model_content
from mmda.runs.stored_detector import read_stored

V1 = Path(__file__).parents[1] / "stored" / "v1"
CLASSES = ["a", "b", "a'\"{{ fileDirname }}{{$HOME:x}}<b>"]
_NARROW_C4 = UNTRAINED | {"model.test_cfg.rpn.max_per_img": 5}


def save_preset_model(preset, folder, method="se-center", **options):
    """A model.pth of ours, for images of up to 160x100."""
    if preset == "c4":
        cfg = apis.load_config(preset_config("c4", method), _NARROW_C4)
    else:
        cfg = tiny_config(method, **options)
    cfg.model.data_preprocessor.resize.update(long_side=160, short_side=100, enlarge=False)
    state = build_model(cfg).detector_state()
    torch.save(model_content(cfg.model, CLASSES, state), folder / "model.pth")
    return folder / "model.pth"


def save_convnext_model(folder):
    sizes = {"dims": [16, 32, 64, 128], "depths": [1, 1, 1, 1], "out_indices": (1, 2, 3), "frozen_stages": 1}
    backbone = {"_delete_": True, "type": "TimmConvNeXt", **sizes}
    return save_preset_model("small", folder, "source", model__backbone=backbone)


def save_changed(model, folder, change):
    """A model as a model.pth of ours, after `change` has edited its settings."""
    stored = read_stored(str(model))
    spec = stored.spec()
    change(spec)
    content = {"format_version": 2, "state_dict": stored.state, "classes": stored.classes, "model": spec}
    torch.save(content, folder / "changed.pth")
    return folder / "changed.pth"


def drawn(height, width):
    colours = np.random.default_rng(height).integers(0, 256, (5, 7, 3), dtype=np.uint8)
    return cv2.resize(colours, (width, height), interpolation=cv2.INTER_CUBIC)


def assert_same_boxes(found, expected, tolerance=0.05):
    """`found` is boxes, scores and labels. `tolerance` is in pixels, and in hundredths of a score."""
    assert len(found[1]) == len(expected.scores) > 2
    ours, theirs = (
        np.column_stack([boxes, np.asarray(scores) * 100, np.asarray(labels) * 100])
        for boxes, scores, labels in (found, (expected.boxes, expected.scores, expected.labels))
    )
    assert np.abs(ours[:, None] - theirs).max(2).min(0).max() < tolerance
