"""`make gpu-check`: the GPU against the CPU, for each detector family."""

import copy
import shutil
from contextlib import contextmanager

import numpy as np
import onnxruntime
import pytest
import torch
from exporting.models_and_boxes import drawn
from families import CLASSES, FAMILIES, family_config
from mmdet.registry import MODELS
from mmengine.registry import init_default_scope
from support import as_pseudo, random_batch, weights
from tiny_run import tiny_config
from torch.overrides import TorchFunctionMode

from mmda import apis
from mmda.models.adaptation.objective import total_loss
from mmda.models.precision import autocast, default_device
from mmda.pipeline.driver import train
from mmda.pipeline.resolve import set_classes
from mmda.pipeline.starting import load_starting_weights
from mmda.runs.stored_detector import read_stored

every_family = pytest.mark.parametrize("family", FAMILIES)
UNSCORED = {"data__source__val": None, "data__target__val": None}


@contextmanager
def on_cpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        yield


@pytest.fixture
def without_tf32():
    """cuDNN's default rounds a convolution's inputs to 10 bits."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


class CpuRandom(TorchFunctionMode):
    """Both devices draw the same numbers, so they sample the same anchors and RoIs."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function in (torch.rand, torch.rand_like):
            return torch.rand(result.shape, generator=torch.Generator().manual_seed(0)).to(result)
        if function is torch.randint_like:
            return torch.zeros_like(result)
        return args[0] if function is torch.nn.functional.dropout else result


def step(adapter, batches, device, precision="float32"):
    adapter = copy.deepcopy(adapter).to(device, memory_format=torch.channels_last)
    adapter.before_update(0, 1)
    with CpuRandom(), autocast(precision, device):
        scalars = adapter({stream: batch.to(device) for stream, batch in batches.items()})
    total_loss(scalars).backward()
    gradient = torch.cat([own.grad.flatten() for own in adapter.parameters() if own.grad is not None])
    return {name: value.item() for name, value in scalars.items() if "loss" in name}, gradient.cpu()


def share_found(found, expected, pixels):
    """Of the best boxes, as ties at the end of the list may fall either way."""
    best = slice(0, max(len(expected.scores) // 2, 1))
    near = np.abs(expected.boxes[best, None] - found[0]).max(2) < pixels
    return (near & (expected.labels[best, None] == found[2])).any(1).mean()


@every_family
@pytest.mark.parametrize("method", ["center", "fused"])
def test_losses_and_gradients_are_the_cpus(family, method, home_model, without_tf32):
    init_default_scope("mmdet")
    cfg = family_config(home_model(family), method, model__freeze_norms=True)
    set_classes(cfg, CLASSES)
    torch.manual_seed(0)
    adapter = MODELS.build(cfg.model)
    adapter.init_weights(pretrained=False)
    load_starting_weights(adapter.detector, read_stored(cfg.load_from), CLASSES, {})
    target = as_pseudo(random_batch(1, [(64, 96)], [2])) if method == "fused" else random_batch(1, [(64, 96)])
    batches = {"source": random_batch(0, [(64, 96), (50, 70)], [3, 0]), "target": target}
    (ours, gradient), (theirs, expected) = (
        step(adapter, batches, own) for own in (default_device(), torch.device("cpu"))
    )
    assert ours == pytest.approx(theirs, rel=0.01, abs=1e-3)
    assert (gradient - expected).norm() < 0.05 * expected.norm()
    for precision in ("bfloat16", "float16"):
        rounded = step(adapter, batches, default_device(), precision)[0]
        assert sum(rounded.values()) == pytest.approx(sum(theirs.values()), rel=0.15), precision


@every_family
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_a_run_resumes_and_its_model_opens_on_a_cpu(family, precision, home_model, scenes, tmp_path):
    def trained(name, **options):
        options |= {"default_hooks__checkpoint__interval": 1, "model__self_training__threshold": 0.0, **UNSCORED}
        train(family_config(home_model(family), "aldi", scenes, tmp_path / name, precision=precision, **options))
        return weights(tmp_path / name / "model.pth")

    whole = trained("whole")
    assert all(tensor.device.type == "cpu" and tensor.isfinite().all() for tensor in whole.values())
    shutil.copytree(tmp_path / "whole", tmp_path / "cut", ignore=shutil.ignore_patterns("model.*", "res*", "iter_3*"))
    # Some gradients are sums in no fixed order.
    torch.testing.assert_close(trained("cut", resume=True), whole, rtol=0, atol=1e-3)


@every_family
def test_boxes_are_the_cpus_and_the_exported_files(family, home_model, tmp_path, without_tf32):
    model, image = home_model(family), drawn(128, 128) if family == "RTMDet" else drawn(64, 96)
    with on_cpu():
        expected = apis.Detector(model, min_score=0, precision="float32")(image)
    found = apis.Detector(model, min_score=0, precision="float32")(image)
    assert share_found((found.boxes, found.scores, found.labels), expected, 0.1) == 1
    rounded = apis.Detector(model, min_score=0, precision="amp")(image)
    assert rounded.scores[0] == pytest.approx(expected.scores[0], abs=0.05)
    session = onnxruntime.InferenceSession(apis.export(model, tmp_path, min_score=0)["onnx"])
    assert share_found(session.run(None, {"image": image}), expected, 0.1) == 1


def test_the_default_method_runs_with_its_labellers(home_model, scenes, tmp_path):
    cfg = tiny_config("fused", scenes, tmp_path, precision="amp")
    cfg.labeller.others = [str(home_model(family)) for family in ("detr", "owlvit")]
    results = train(cfg)
    assert len(results["labellers"]) == 2 and results["history"][-1]["loss_target_cls"] > 0


@every_family
def test_a_compiled_run_has_the_same_losses(family, home_model, scenes, tmp_path):
    def loss(compile):
        options = {"compile": compile, "train_cfg__max_iters": 5, "train_dataloader__dataset__pipeline": []}
        cfg = family_config(home_model(family), "source", scenes, tmp_path / str(compile), **options, **UNSCORED)
        return train(cfg)["history"][-1]["loss"]

    assert loss(True) == pytest.approx(loss(False), rel=0.25)  # it draws other random numbers
