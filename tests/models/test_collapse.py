"""The scale loss, which keeps alignment from inflating the target's features."""

import math
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from support import build_model, random_batch
from tiny_run import tiny_config
from torch import nn

from mmda.apis.training import load_config
from mmda.models.adaptation.objective import total_loss
from mmda.models.losses.scale_loss import DomainScaleLoss, log_rms
from mmda.presets import CONFIG_DIR
from mmda.structures import Pyramid, Step


def everywhere(maps):
    return [torch.ones_like(level[:, 0], dtype=torch.bool).flatten(1) for level in maps]


def steps(source, target):
    return {"source": Step(None, {}, source), "target": Step(None, {}, target)}


def test_size_is_taken_by_level_and_image_without_padding():
    # Two images of two channels and two positions. The first has an RMS of 5, then padding; the second has 20.
    level = torch.tensor([[[1.0, 999.0], [7.0, 999.0]], [[20.0, -20.0], [20.0, 20.0]]])[:, :, None]
    real = torch.tensor([[True, False], [True, True]])
    torch.testing.assert_close(log_rms([level, level / 5], [real, real]).exp(), torch.tensor([10.0, 2.0]))


@pytest.mark.parametrize(("value", "size"), [(0.0, 1e-3), (6e4, 6e4)])
def test_float16_extremes_stay_finite(value, size):
    maps = [torch.full((1, 4, 2, 2), value, dtype=torch.float16, requires_grad=True)]
    found = log_rms(maps, everywhere(maps))
    found.sum().backward()
    assert found.exp().item() == pytest.approx(size, rel=1e-3) and maps[0].grad.isfinite().all()


def test_only_a_larger_target_is_pulled():
    source, target = torch.ones(3, requires_grad=True), torch.tensor([4.0, 0.9, -3.0], requires_grad=True)
    loss = DomainScaleLoss(loss_weight=0.1)(source, target)
    loss.backward()
    assert loss.item() == pytest.approx(0.1 * 9 / 3)
    assert source.grad is None and target.grad.tolist() == pytest.approx([0.2, 0, 0])


def test_it_is_on_by_default_and_the_only_loss_that_sees_size():
    model = build_model(tiny_config(model__alignment__instance_head=None, model__alignment__loss_consistency=None))
    (source,) = model.detector.extract([random_batch(0, [(60, 70)])])

    def target_losses(factor):
        target = Pyramid([factor * each for each in source.maps], source.strides, source.sizes)
        return model.alignment(steps(source, target))

    same, inflated = target_losses(1), target_losses(100)
    assert same.pop("loss_scale") == 0
    assert inflated.pop("loss_scale").item() == pytest.approx(0.1 * math.log(100) ** 2, rel=1e-3)
    torch.testing.assert_close(inflated, same, rtol=1e-3, atol=1e-6)


def test_paper_text_has_neither_safeguard():
    alignment = load_config(CONFIG_DIR / "da_faster_rcnn" / "paper_text_cityscapes2foggy.py").model.alignment
    assert alignment.loss_scale is None
    assert not alignment.image_head.normalize and not alignment.instance_head.normalize


def toy_inflation(loss_scale, seed=0):
    """The target's feature size over the source's, after aligning a small net with a task on the source only."""
    torch.manual_seed(seed)
    head = {"type": "ImageDomainHead", "hidden": [16], "init_std": [0.1, 0.1]}
    alignment = MODELS.build(
        {
            "type": "AdversarialAlignment",
            "image_head": head | {"reversal": {"type": "GradientReversal", "strength": 0.1}},
            "instance_head": None,
            "loss_consistency": None,
            "loss_scale": loss_scale,
        }
    )
    alignment.attach(SimpleNamespace(map_channels=8), None)
    net = nn.Sequential(nn.Conv2d(8, 32, 1), nn.ReLU(), nn.Conv2d(32, 32, 1), nn.ReLU(), nn.Conv2d(32, 8, 1))
    optimizer = torch.optim.Adam([*net.parameters(), *alignment.parameters()], 0.03, fused=True)
    for _ in range(200):
        scene = torch.randn(1, 4, 8, 8)
        # Four channels show the scene, and four the haze, which only the target has.
        maps = net(torch.cat([F.pad(scene, (0, 0, 0, 0, 0, 4)), F.pad(scene / 10, (0, 0, 0, 0, 0, 4), value=1)]))
        losses = alignment(steps(*(Pyramid([level], [1], torch.tensor([[8, 8]])) for level in maps.split(1))))
        loss = F.mse_loss(maps[:1, :4], scene) + 2 * total_loss(losses)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return (maps[1].norm() / maps[0].norm()).item()


def test_a_toy_target_inflates_without_it():
    assert toy_inflation(None) > 3
    assert toy_inflation({"type": "DomainScaleLoss", "loss_weight": 0.1}) < 2
