"""Values worked out by hand."""

from math import log

import pytest
import torch
from support import build_model, random_batch
from tiny_run import tiny_config

from mmda.models import DomainCenterLoss, GradientReversal, SEAdaptorBank, SEAdaptorResNet
from mmda.models.losses.domain_losses import consistency, domain_cross_entropy
from mmda.models.losses.masked import shares

# Two images: three real samples, and one. The rest is padding.
WEIGHTS = shares(torch.tensor([[True, True, True], [True, False, False]]))
LOGITS = torch.tensor([[0.5, 0.25, 0.75], [0.2, 0.99, 0.01]]).logit()


def test_cross_entropy():
    source = (-(log(0.5) + log(0.75) + log(0.25)) / 3 - log(0.8)) / 2
    target = (-(log(0.5) + log(0.25) + log(0.75)) / 3 - log(0.2)) / 2
    assert domain_cross_entropy(LOGITS, WEIGHTS, 0).item() == pytest.approx(source)
    assert domain_cross_entropy(LOGITS, WEIGHTS, 1).item() == pytest.approx(target)
    assert domain_cross_entropy(LOGITS, WEIGHTS * 0, 1) == 0


def test_consistency():
    # The images' mean probabilities are 0.5 and 0.2.
    rois = torch.tensor([[0.9, 0.01], [0.1, 0.5]]).logit()
    roi_weights = shares(torch.tensor([[True, False], [True, True]]))
    assert consistency(LOGITS, WEIGHTS, rois, roi_weights).item() == pytest.approx((0.4 + (0.1 + 0.3) / 2) / 2)


def test_center_loss_and_wens_rule():
    loss = DomainCenterLoss(channels=2, loss_weight=0.5)
    loss.centers[1] = torch.tensor([1.0, 0.0])
    features = torch.tensor([[[1.0, 2], [3, 0], [1, 0]], [[5, 4], [99, 99], [99, 99]]])
    assert loss(features, WEIGHTS, 1).item() == pytest.approx(0.5 * ((2 + 2 + 0) / 3 + 16) / 2)
    loss.move_centers()
    # sum(c - x) is (-6, -6) over 4 samples; the source saw none.
    torch.testing.assert_close(loss.centers, torch.tensor([[0, 0], [1.6, 0.6]]))


def test_gradient_reversal():
    values = torch.tensor([1.5, -2.0], requires_grad=True)
    result = GradientReversal(strength=0.1)(values)
    (result * torch.tensor([2.0, 3.0])).sum().backward()
    assert torch.equal(result, values)
    torch.testing.assert_close(values.grad, torch.tensor([-0.2, -0.3]))


def test_bank_mixes_its_adaptors_and_skips_padding():
    bank = SEAdaptorBank(channels=1, start_as_identity=False)
    with torch.no_grad():
        for parameter in bank.parameters():
            parameter.zero_()
        for adaptor, (squeeze, excite) in enumerate([(1.0, 2.0), (0.5, -4.0)]):
            bank.squeeze[adaptor].weight.fill_(squeeze)
            bank.excite[adaptor].weight.fill_(excite)
        bank.router.bias[0] = log(3)
    features = torch.tensor([1.0, 3.0, 50.0]).view(1, 1, 1, 3)
    # z = 2, e = (4, -4), a = (0.75, 0.25)
    torch.testing.assert_close(bank(features, features[0] < 9), features * torch.tensor(2.0).sigmoid())


def test_bank_does_not_overflow_float16():
    features = torch.full((1, 4, 150, 300), 2.0).half()
    assert torch.equal(SEAdaptorBank(channels=4)(features, features[:, 0] > 0), features)


@pytest.mark.parametrize("depth", [18, 34, 50, 101])
def test_new_banks_change_nothing_and_train_in_frozen_stages(depth):
    settings = {"depth": depth, "base_channels": 4, "frozen_stages": 2}
    plain, banked = SEAdaptorResNet(**settings), SEAdaptorResNet(adaptor_stages=[1, 3], **settings)
    plain.train()
    banked.train()
    banked.load_state_dict(plain.state_dict(), strict=False)
    images = torch.randn(1, 3, 40, 40)
    outputs = banked(images)
    torch.testing.assert_close(outputs, plain(images))
    outputs[-1].sum().backward()
    assert banked.layer1[0].adaptor.excite[0].bias.grad.abs().sum() > 0
    assert banked.layer1[0].conv1.weight.grad is None


def test_padding_never_reaches_the_image_classifier():
    model = build_model(tiny_config())
    (pyramid,) = model.detector.extract([random_batch(0, [(40, 96), (96, 40)])])
    model.alignment.instance_head = model.alignment.loss_consistency = None
    before = model.alignment.domain_losses(pyramid, None, 1)
    padding = ~torch.cat(pyramid.real(), 1)
    assert padding[0, : 12 * 12].view(12, 12)[5:].all() and not padding[0, : 5 * 12].any()
    pyramid.table = pyramid.table + 100 * padding[..., None]
    torch.testing.assert_close(model.alignment.domain_losses(pyramid, None, 1), before)
