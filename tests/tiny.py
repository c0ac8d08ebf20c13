"""A narrow model with random weights, so that tests need no download and a step takes milliseconds."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from mmdet.registry import MODELS
from mmengine.registry import init_default_scope

from mmda.apis.training import load_config
from mmda.datasets.batch import Sample, collate
from mmda.engine.config_text import config_text
from mmda.presets import preset_config

REPO = Path(__file__).parents[1]
UNTRAINED = {"model.backbone.init_cfg": None, "model.backbone.zero_init_residual": False}
NARROW = UNTRAINED | {
    "model.backbone.base_channels": 8,
    "model.neck.in_channels": [16, 32, 64],
    "model.roi_head.bbox_head.fc_out_channels": 32,
    "model.train_cfg.rpn_proposal.nms_pre": 50,
    "model.train_cfg.rpn_proposal.max_per_img": 40,
    "model.train_cfg.rcnn.sampler.num": 16,
    "model.test_cfg.rpn.nms_pre": 50,
    "model.test_cfg.rpn.max_per_img": 30,
    "precision": "float32",
}


def scene_data(scenes):
    def labelled(name):
        return {"labels": f"{name}.json", "images": name}

    return {
        "root": str(scenes),
        "source": {"train": labelled("clear"), "val": labelled("clear_val")},
        "target": {"train": {"images": "hazy"}, "val": labelled("hazy_val")},
    }


def tiny_config(method="se-center", scenes=None, work_dir="unused", **options):
    """Options are dotted names with __ for the dots."""
    cfg = load_config(preset_config("small", method), NARROW | {"train_cfg.max_iters": 3, "work_dir": str(work_dir)})
    if scenes:
        cfg.data = scene_data(scenes)
    cfg.merge_from_dict({key.replace("__", "."): value for key, value in options.items()})
    return cfg


def write_config(cfg, path):
    path.write_text(config_text(cfg))
    return path


def build_model(cfg, seed=0):
    """With every tensor moved off its initial value, so that no zero or identity hides a fault."""
    init_default_scope("mmdet")
    torch.manual_seed(seed)
    cfg.model.roi_head.bbox_head.num_classes = 3
    model = MODELS.build(cfg.model)
    model.init_weights()
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.add_(torch.randn_like(tensor) * (0.1 if tensor.dim() == 1 else 0.01))
            if name.endswith(("bn2.weight", "bn3.weight")):
                tensor.mul_(0.3)  # keeps the features of a deep net small
    return model.train()


def random_batch(seed, sizes, box_counts=None):
    """`sizes` are (height, width). Without `box_counts` the batch is unlabelled."""
    rng, samples = np.random.default_rng(seed), []
    for number, (height, width) in enumerate(sizes):
        sample = Sample(rng.integers(0, 256, (height, width, 3), dtype=np.uint8))
        if box_counts is not None:
            corners = rng.uniform(0, 0.5, (box_counts[number], 2))
            boxes = np.hstack([corners, corners + rng.uniform(0.15, 0.5, corners.shape)])
            sample.boxes = boxes * [width, height, width, height]
            sample.labels = rng.integers(0, 3, len(boxes))
        samples.append(sample)
    return collate(samples, 32)


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def assert_same_weights(first, second):
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)


def run(*command, cwd=None, check=True, **env):
    """Run a Python script or module, or a shell script, as a user would."""
    program = "bash" if str(command[0]).endswith(".sh") else sys.executable
    env = os.environ | {"PYTHON": sys.executable, "OMP_NUM_THREADS": "1"} | env
    done = subprocess.run([program, *map(str, command)], cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert not check or done.returncode == 0, done.stderr[-3000:]
    return done
