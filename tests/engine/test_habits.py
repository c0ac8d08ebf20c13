"""What an MMDetection user expects of hooks, transforms and optimisers."""

import json
import shutil

import numpy as np
import pytest
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.optim import build_optim_wrapper
from support import build_model, weights
from tiny_run import tiny_config

from mmda.datasets.batch import Sample
from mmda.datasets.domain_pair import build_pipeline
from mmda.errors import InputError
from mmda.pipeline.driver import train
from mmda.structures import IGNORED

KEY = "rpn_head.rpn_conv.weight"
SEEN = []


@HOOKS.register_module()
class RecordingHook(Hook):
    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        SEEN.append(runner.model.rpn_head.rpn_conv.weight.detach().clone())

    def after_val_epoch(self, runner, metrics=None):
        SEEN.append(metrics)


@pytest.fixture
def seen():
    SEEN.clear()
    return SEEN


def cut_copy(whole, cut):
    return shutil.copytree(whole, cut, ignore=shutil.ignore_patterns("model.pth", "results.json", "iter_3.pth"))


def test_ema_hook_gives_the_average_and_resumes_exactly(seen, scenes, tmp_path):
    def trained(folder, **options):
        hooks = [{"type": "EMAHook", "momentum": 0.25}, {"type": "RecordingHook"}]
        often = {"default_hooks__checkpoint__interval": 2, "train_cfg__val_interval": 1, "data__source__val": None}
        train(tiny_config("source", scenes, folder, custom_hooks=hooks, **often, **options))
        return weights(folder / "model.pth")[KEY]

    whole = trained(tmp_path / "whole")
    first, second, third = seen[::2]
    assert not torch.equal(first, third)
    torch.testing.assert_close(whole, first.lerp(second, 0.25).lerp(third, 0.25))
    assert [sorted(metrics) for metrics in seen[1::2]] == [["target/AP", "target/AP50", "target/AP75"]] * 3
    assert torch.equal(trained(cut_copy(tmp_path / "whole", tmp_path / "cut"), resume=True), whole)


def test_the_visualization_hook_draws(scenes, tmp_path):
    hook = {"type": "DetVisualizationHook", "draw": True, "interval": 1}
    train(tiny_config("source", scenes, tmp_path, default_hooks__visualization=hook, data__source__val=None))
    assert len(list(tmp_path.rglob("vis_image/*.png"))) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"custom_hooks": [{"type": "CheckpointHook", "save_best": "auto"}]}, "CheckpointHook.*no save_best"),
        ({"default_hooks__checkpoint__save_best": "auto"}, "save_best"),
        ({"custom_hooks": [{"type": "EarlyStoppingHook", "monitor": "AP"}]}, "EarlyStoppingHook.*target's labels"),
        ({"custom_hooks": [{"type": "EMAHook", "begin_epoch": 1}]}, "no epochs"),
        ({"train_dataloader__persistent_workers": True}, "persistent_workers"),
        ({"val_evaluator": {"type": "CocoMetric"}}, "does not read val_evaluator"),
        ({"train_dataloader__dataset__pipeline": [{"type": "LoadAnnotations"}]}, "LoadAnnotations cannot be"),
        ({"model__rpn_head__loss_bbox": {"_delete_": True, "type": "GIoULoss"}}, "reg_decoded_bbox"),
        ({"phases__main__baseline": "${phases.main}"}, "need each other"),
        ({"model__frozen": ["bakbone"]}, "'bakbone', which matches none"),
        ({"labeller": {"treshold": 0.3}}, "labeller.treshold"),
        ({"init": "other.pth"}, "Use --init"),
        (
            {
                "train_dataloader__dataset__pipeline": [
                    {"type": "RandomApply", "transforms": [{"type": "CachedMosaic"}]}
                ]
            },
            "CachedMosaic cannot be",
        ),
    ],
)
def test_what_would_do_nothing_is_refused_by_name(options, message, scenes, tmp_path):
    with pytest.raises(InputError, match=message):
        train(tiny_config("source", scenes, tmp_path, **options))
    assert not list(tmp_path.rglob("*.pth"))


def test_mmdetections_transforms_resume_exactly(scenes, tmp_path):
    pipeline = [
        {"type": "Mosaic", "img_scale": (64, 64)},
        {"type": "PhotoMetricDistortion"},
        {"type": "RandomCrop", "crop_size": (96, 80)},
        {"type": "RandomFlip", "prob": 0.5},
    ]

    def trained(folder, **options):
        often = {"default_hooks__checkpoint__interval": 2, "data__source__val": None, "data__target__val": None}
        train(tiny_config("da", scenes, folder, train_dataloader__dataset__pipeline=pipeline, **often, **options))
        return (folder / "model.pth").read_bytes()

    whole = trained(tmp_path / "whole")
    assert trained(cut_copy(tmp_path / "whole", tmp_path / "cut"), resume=True) == whole


@pytest.mark.parametrize("seed", range(5))
def test_boxes_follow_mmdetections_transforms_and_global_generators_are_left_alone(seed):
    image = np.zeros((90, 140, 3), np.uint8)
    image[30:60, 40:100, 0] = 255
    sample = Sample(image, np.array([[40.0, 30, 100, 60]] * 2), np.array([1, IGNORED]))
    steps = [{"type": "RandomFlip", "prob": 0.5}, {"type": "RandomCrop", "crop_size": (100, 70)}]
    rng, before = np.random.default_rng(seed), np.random.get_state()[1].copy()
    for transform in build_pipeline([{**step, "_scope_": "mmdet"} for step in steps]):
        sample = transform(sample, rng, ())
    rows, columns = np.nonzero(sample.image[..., 0])
    assert sample.boxes[0].tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert sample.labels.tolist() == [1, IGNORED] and np.array_equal(np.random.get_state()[1], before)


SGD = {"type": "SGD", "lr": 0.1, "momentum": 0.9, "fused": True}


def test_the_domain_optimizer_can_be_of_another_type():
    settings = {"constructor": "TwoOptimizerConstructor", "optimizer": SGD, "domain_optimizer": {"type": "AdamW"}}
    first, second = build_optim_wrapper(build_model(tiny_config()), settings).optimizers
    assert (type(first), type(second), second.defaults["lr"]) == (torch.optim.SGD, torch.optim.AdamW, 0.1)


def test_fused_sgd_starts_cleanly_when_the_scaler_skips_the_first_step(monkeypatch):
    model = torch.nn.Linear(4, 1, bias=False)
    model.alignment, start = None, model.weight.detach().clone()
    settings = {"constructor": "TwoOptimizerConstructor", "optimizer": SGD, "precision": "float16"}
    optim = build_optim_wrapper(model, settings)
    monkeypatch.setattr(torch, "empty_like", lambda like, **_: torch.full_like(like, 9e26))  # what memory may hold
    optim.update_params(model.weight.sum() * torch.inf)
    optim.update_params(model.weight.sum())
    torch.testing.assert_close(model.weight.detach(), start - 0.1)


@pytest.mark.parametrize("boxes", [None, np.zeros((0, 4))])
def test_a_crop_crops_images_without_boxes_too(boxes):
    sample = Sample(np.zeros((64, 96, 3), np.uint8), boxes, None if boxes is None else np.zeros(0, int))
    (crop,) = build_pipeline([{"type": "mmdet.RandomCrop", "crop_size": (32, 32)}])
    found = crop(sample, np.random.default_rng(0), ())
    assert found.image.shape == (32, 32, 3) and (found.boxes is None if boxes is None else not len(found.boxes))


def test_a_longer_phase_has_every_image_that_it_draws_labelled(scenes, tmp_path):
    train(
        tiny_config("fused", scenes, tmp_path, train_cfg__max_iters=1, phases__main__length=3, data__source__val=None)
    )
    assert len(json.loads((tmp_path / "target_labels.json").read_text())["images"]) == 3
