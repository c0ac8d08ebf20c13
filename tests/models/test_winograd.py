import copy

import pytest
import torch
from torch import nn

from mmda.models.layers import winograd


@pytest.mark.parametrize("seed", range(12))
def test_values_and_gradients_are_conv2ds(seed):
    torch.manual_seed(seed)
    count, inputs, outputs, height, width = (torch.randint(1, 13, (5,)) * (1, 4)[seed < 2]).tolist()
    parts = [torch.randn(count, inputs, height, width), torch.randn(outputs, inputs, 3, 3), torch.randn(outputs)]
    learnt = [own.requires_grad_() for number, own in enumerate(parts) if number != seed % 4]
    ours, theirs = winograd.convolve(*parts), nn.functional.conv2d(*parts, padding=1)
    weights = torch.randn_like(theirs)
    for found, expected in zip(
        *((own, *torch.autograd.grad(own, learnt, weights)) for own in (ours, theirs)), strict=True
    ):
        assert (found - expected).norm() < 2e-5 * expected.norm()


def test_a_model_and_its_copy_take_it_only_for_plain_3x3_layers(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    odd = [{"stride": 2}, {"groups": 2}, {"dilation": 2}, {"padding_mode": "reflect"}]
    model = nn.Sequential(*(nn.Conv2d(128, 128, 3, padding=1, **own) for own in [{}, *odd]), nn.ReLU(inplace=True))
    maps, used, convolve = torch.randn(1, 128, 60, 60), [], winograd.convolve
    expected = model(maps)
    winograd.use_winograd(model)
    monkeypatch.setattr(winograd, "convolve", lambda *parts: used.append(parts[1]) or convolve(*parts))
    twin = copy.deepcopy(model)
    torch.testing.assert_close(twin(maps), expected, atol=1e-5, rtol=0)
    assert len(used) == 1 and used[0] is twin[0].weight
