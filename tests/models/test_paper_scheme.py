"""Our one pass against the paper's scheme, written the plain way: two passes and two optimisers."""

import copy

import pytest
import torch
import torch.nn.functional as F
from mmengine.optim import build_optim_wrapper
from support import build_model, random_batch
from tiny_run import tiny_config

from mmda.models.domain_heads.classifier import DomainClassifier
from mmda.settings.text import plain

SGD = {"type": "SGD", "lr": 0.05, "momentum": 0.9, "weight_decay": 0.01, "fused": True}
BATCHES = {"source": random_batch(0, [(64, 96)], [3]), "target": random_batch(1, [(60, 70)])}


def wrapper(model, **settings):
    return build_optim_wrapper(model, {"constructor": "TwoOptimizerConstructor", "optimizer": dict(SGD), **settings})


def total(losses):
    return sum(value for name, value in losses.items() if name.startswith("loss_"))


class ScaleGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, values, scale):
        ctx.scale = scale
        return values.clone()

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.scale, None


def classify(head, features, scale, masks):
    values = ScaleGradient.apply(features, scale)
    values = values / (values.square().mean(-1, keepdim=True) + 1e-6).sqrt()
    for layer, mask in zip(head.layers[:-1], masks, strict=True):
        hidden = layer(values).relu()
        values = hidden * mask
    return head.layers[-1](values)[..., 0], hidden


def reference_losses(model, settings):
    """The paper's L1 and L2. Draws random numbers in the model's order."""
    image_head, instance_head = model.alignment.image_head, model.alignment.instance_head
    main = centers = 0
    detector, passes = model.detector, []
    for domain, batch in enumerate(BATCHES.values()):
        (pyramid,) = detector.extract([batch])
        if domain == 0:
            detection, rois = detector.detection_losses(pyramid, detector.propose(pyramid), batch.truth)
            main += sum(detection.values())
        if domain == 1 or settings.get("label_free_rois"):
            rois = detector.roi_head.embed_random(pyramid, detector.propose(pyramid))
        passes.append((batch, pyramid, rois))
    for domain, (batch, pyramid, rois) in enumerate(passes):
        height, width = batch.sizes[0].tolist()
        levels = [
            m[0, :, : -(-height // s), : -(-width // s)].flatten(1).T
            for m, s in zip(pyramid.maps, pyramid.strides, strict=True)
        ]
        vectors = rois.vectors[rois.valid]
        masks = [
            2.0 * (torch.rand(1, 16, layer.out_features) >= 0.5)[rois.valid] for layer in instance_head.layers[:-1]
        ]

        def entropy(logits, domain=domain):
            return F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, domain))

        image = [classify(image_head, level, -image_head.reversal.strength, [1]) for level in levels]
        logits, hidden = classify(instance_head, vectors, -instance_head.reversal.strength, masks)
        main += (torch.stack([entropy(each) for each, _ in image]).mean() + entropy(logits)) / 2
        probability = torch.stack(
            [classify(image_head, level, 0.1, [1])[0].sigmoid().mean() for level in levels]
        ).mean()
        main += 0.1 * (probability - classify(instance_head, vectors, 0.1, masks)[0].sigmoid()).abs().mean() / 2
        pooled = torch.stack([each.mean(0) for _, each in image]).mean(0)
        centers += F.mse_loss(pooled, image_head.loss_center.centers[domain]) / 2
        centers += (hidden - instance_head.loss_center.centers[domain]).square().mean() / 2
    return main, centers


@pytest.mark.parametrize("label_free", [False, True])
def test_steps_equal_two_passes_and_two_optimisers(label_free):
    cfg = tiny_config(model__alignment__label_free_rois=label_free, model__alignment__loss_scale=None)
    ours = build_model(cfg)
    for head in ours.alignment.modules():
        if isinstance(head, DomainClassifier):  # large enough for their gradients to matter
            for layer in head.layers:
                torch.nn.init.kaiming_normal_(layer.weight)
    reference, start = copy.deepcopy(ours), copy.deepcopy(ours.state_dict())
    optim, classifiers = wrapper(ours), list(reference.alignment.parameters())
    first = torch.optim.SGD([p for p in reference.parameters() if p.requires_grad], 0.05, 0.9, weight_decay=0.01)
    second = torch.optim.SGD(classifiers, 0.05, 0.9)
    for seed in (2, 3):
        torch.manual_seed(seed)
        optim.update_params(total(ours(BATCHES)))

        torch.manual_seed(seed)
        main, centers = reference_losses(reference, plain(cfg.model.alignment))
        pulls = torch.autograd.grad(centers, classifiers, retain_graph=True, materialize_grads=True)
        main.backward()
        first.step()
        for parameter, pull in zip(classifiers, pulls, strict=True):
            parameter.grad = pull
        second.step()
        first.zero_grad()
    for name, expected in reference.state_dict().items():
        moved = (expected - start[name]).float().norm()
        assert (ours.state_dict()[name] - expected).float().norm() <= 2e-3 * moved + 1e-6, name


def test_center_loss_reaches_the_classifiers_only():
    model = build_model(tiny_config())
    losses = model(BATCHES)
    (losses["loss_image_center"] + losses["loss_instance_center"]).backward()
    reached = {name for name, p in model.named_parameters() if p.grad is not None and p.grad.any()}
    hidden = ("image_head.layers.0", "instance_head.layers.0", "instance_head.layers.1")
    assert reached == {f"alignment.{layer}.{kind}" for layer in hidden for kind in ("weight", "bias")}


def test_clipping_does_not_carry_center_loss_into_the_detector():
    states = []
    for weight in (1.0, 1e6):
        model = build_model(tiny_config(model__alignment__instance_head__loss_center__loss_weight=weight))
        wrapper(model, clip_grad={"max_norm": 0.1}).update_params(total(model(BATCHES)))
        states.append(model.detector_state())
    torch.testing.assert_close(*states, rtol=0, atol=0)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_both_optimisers_accumulate_and_unscale_together(precision):
    model = build_model(tiny_config())
    reference, start = copy.deepcopy(model), copy.deepcopy(model.state_dict())
    optim = wrapper(model, accumulative_counts=2, precision=precision, clip_grad={"max_norm": 1e9})
    optim.scaler = torch.amp.GradScaler("cpu", init_scale=256, enabled=precision == "float16")
    for batch in range(2):
        torch.testing.assert_close(model.state_dict(), start, rtol=0, atol=0)
        torch.manual_seed(batch)
        with optim.optim_context(model):
            loss = total(model(BATCHES))
        optim.update_params(loss)
        torch.manual_seed(batch)
        with optim.optim_context(reference):
            loss = total(reference(BATCHES))
        (loss * 128).backward()
    for name, parameter in reference.named_parameters():
        if parameter.requires_grad:
            step = 0.05 * (parameter.grad / 256 + 0.01 * parameter.detach())
            assert (start[name] - model.state_dict()[name] - step).norm() <= 0.01 * step.norm() + 1e-6, name
