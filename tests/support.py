"""What the tests of models and runs share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from mmdet.registry import MODELS
from mmengine.registry import init_default_scope
from tiny_run import NARROW

from mmda.datasets.batch import Sample, collate
from mmda.pipeline.resolve import set_classes

REPO = Path(__file__).parents[1]
NARROW_OPTIONS = ["--cfg-options", *(f"{key}={value}".replace(" ", "") for key, value in NARROW.items())]


def build_model(cfg, seed=0):
    """With every tensor moved off its initial value, so that no zero or identity hides a fault."""
    init_default_scope("mmdet")
    torch.manual_seed(seed)
    set_classes(cfg, "abc")
    model = MODELS.build(cfg.model)
    model.init_weights()
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.add_(torch.randn_like(tensor) * (0.1 if tensor.dim() == 1 else 0.01))
            if name.endswith(("bn2.weight", "bn3.weight")):
                tensor.mul_(0.3)  # keeps the features of a deep net small
    return model.to(memory_format=torch.channels_last).train()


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


def as_pseudo(batch):
    return batch._replace(truth=None, pseudo=batch.truth)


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


def adapt_arguments(scenes, target, out, narrow=True):
    sets = ["--source", scenes / "clear.json", "--source-images", scenes / "clear", "--target", target]
    sets += ["--labeller", "none"]
    return ["adapt", *sets, "--out", out, "--iters", 4, *(NARROW_OPTIONS if narrow else ())]
