from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision.transforms.functional as stock_image
from support import as_pseudo, build_model, random_batch
from tiny_run import random_dinov2, tiny_config

from mmda.datasets import ScaleJitter, SeededFlip
from mmda.datasets.batch import Sample
from mmda.formats import Detections, ImageRecord
from mmda.labellers.dinov2 import MEAN, STD, DINOv2
from mmda.labellers.foundation import without_parts
from mmda.models.adaptation import augmentation
from mmda.models.adaptation.fusion import fuse, sure_boxes
from mmda.pipeline.pseudo_labels import by_score
from mmda.structures import IGNORED, PADDING, Boxes, ScoredBoxes
from mmda.structures.pyramid import flatten_levels

SIZES = [(64, 96), (50, 70)]


def batches(target_boxes=None):
    return {"source": random_batch(0, SIZES, [2, 3]), "target": as_pseudo(random_batch(1, SIZES, target_boxes))}


def backward(losses):
    sum(value for name, value in losses.items() if name.startswith("loss_")).backward()


def test_the_teacher_gets_no_gradient_stays_in_eval_mode_and_follows_buffers():
    model = build_model(tiny_config("aldi", model__backbone__adaptor_stages=[3], model__teacher__window=0.004))
    backward(model(batches()))
    assert not any(p.requires_grad or p.grad is not None for p in model.teacher.parameters())
    assert not any(module.training for module in model.teacher.modules())
    before = {name: tensor.clone() for name, tensor in model.detector_state().items()}
    model.backbone.bn1.num_batches_tracked += 7
    model.after_update(500, 1000)  # a window of 4 steps
    student, after = model.detector.state_dict(), model.detector_state()
    assert after["backbone.bn1.num_batches_tracked"] == 7
    for name in ("backbone.bn1.running_mean", "rpn_head.rpn_conv.weight"):
        assert not torch.equal(student[name], before[name])
        torch.testing.assert_close(after[name], 0.75 * before[name] + 0.25 * student[name])


def test_burn_in_ignores_the_target_and_ends_with_the_averaged_weights():
    model = build_model(tiny_config("aldi", model__self_training__burn_in=0.4))
    model.before_update(3, 10)
    assert "loss_target_cls" not in model(batches())
    average = model.detector_state()["rpn_head.rpn_cls.weight"].clone()
    model.before_update(4, 10)
    assert torch.equal(model.rpn_head.rpn_cls.weight, average) and "loss_target_cls" in model(batches())


def test_scores_of_sampled_anchors_line_up_with_the_dense_head():
    model = build_model(tiny_config("source"))
    (pyramid,) = model.detector.extract([random_batch(0, SIZES)])
    logits, deltas = (flatten_levels(part) for part in model.rpn_head(pyramid.maps))
    order = torch.stack([torch.randperm(logits[0].numel()) for _ in SIZES])
    found = model.rpn_head.score(pyramid, order)
    rows = torch.arange(2)[:, None]
    torch.testing.assert_close(found, (logits.flatten(1)[rows, order], deltas.reshape(2, -1, 4)[rows, order]))


def test_a_student_equal_to_its_teacher_has_nothing_to_learn():
    """Only if both score the same anchors and RoIs, in the same order."""
    model = build_model(tiny_config("aldi", model__strong_view=None, model__self_training__threshold=0.1))
    model.rpn_head.rpn_cls.weight.data *= 30
    model.before_update(0, 1)
    losses = model(batches())
    assert losses["pseudo_labels"] > 1
    assert losses["loss_target_rpn_bbox"] < 1e-5 and losses["loss_target_bbox"] < 1e-5
    (losses["loss_target_rpn_cls"] + losses["loss_target_cls"]).backward()
    assert max(p.grad.abs().max() for p in model.parameters() if p.grad is not None) < 1e-4


@pytest.mark.parametrize("method", ["aldi", "labeller", "fused"])
def test_a_batch_without_pseudo_labels_trains_every_weight_with_the_papers_parts_on(method):
    cfg = tiny_config(method, model__backbone__adaptor_stages=[3])
    cfg.model.alignment = tiny_config("se-center").model.alignment
    model = build_model(cfg)
    losses = model(batches([0, 0]))
    backward(losses)
    assert losses["pseudo_labels"] == 0 and losses["loss_instance_center"] > 0
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


def test_the_teacher_adds_no_box_until_its_part_of_the_run():
    model, counts = build_model(tiny_config("fused", model__self_training__threshold=0.0)), []
    for step in (0, 2, 3):
        model.before_update(step, 10)
        counts.append(model(batches([0, 0]))["pseudo_labels"].item())
    assert counts[:2] == [0, 0] and counts[2] > 0


def test_fusion_by_hand():
    given = Boxes(torch.tensor([[[0.0, 0, 10, 10], [50, 50, 60, 60], [0, 0, 0, 0]]]), torch.tensor([[2, 1, PADDING]]))
    boxes = torch.tensor([[[2.0, 0, 12, 10], [20, 20, 30, 30], [70, 70, 80, 80], [51, 51, 54, 54]]])
    found = ScoredBoxes(boxes, torch.tensor([[0.9, 0.85, 0.5, 0.99]]), torch.tensor([[0, 0, 1, 1]]))
    fused = fuse(given, found, 0.8)
    kept = fused.labels >= 0
    assert fused.labels[kept].tolist() == [2, 1, 0]
    torch.testing.assert_close(
        fused.boxes[kept], torch.tensor([[0.9, 0, 10.9, 10], [50, 50, 60, 60], [20, 20, 30, 30]])
    )


def test_the_teacher_settles_what_the_labeller_was_unsure_of():
    boxes = torch.tensor([[[0.0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [40, 0, 48, 8]]])
    given = Boxes(boxes, torch.tensor([[IGNORED, IGNORED, 0, IGNORED]]))
    found = ScoredBoxes(boxes[:, [0, 1, 3]], torch.tensor([[0.6, 0.4, 0.7]]), torch.tensor([[2, 2, 1]]))
    assert fuse(given, found, 0.8).labels.tolist() == [[2, IGNORED, 0, *[PADDING] * 4]]


def test_an_unsure_box_of_another_class_does_not_erase_a_sure_one():
    model = build_model(tiny_config("labeller"))
    boxes = torch.tensor([[[10.0, 10, 40, 40], [11, 10, 41, 40], [50, 10, 70, 40]]])
    batch = random_batch(0, SIZES[:1])._replace(pseudo=Boxes(boxes, torch.tensor([[1, IGNORED, IGNORED]])))
    assert model.self_training.targets(batch).labels.tolist() == [[1, PADDING, IGNORED]]


def test_two_unsure_boxes_on_one_object_are_promoted_once():
    boxes = torch.tensor([[[0.0, 0, 10, 10], [1, 0, 11, 10]]])
    found = ScoredBoxes(boxes[:, :1], torch.tensor([[0.9]]), torch.tensor([[2]]))
    assert fuse(Boxes(boxes, torch.tensor([[IGNORED, IGNORED]])), found, 0.8).labels.tolist() == [[2, PADDING, PADDING]]


def test_the_teachers_repeats_are_not_labels():
    boxes = torch.tensor([[[0.0, 0, 10, 10], [0, 0, 10, 11], [5, 0, 15, 10], [30, 0, 40, 10]]])
    found = ScoredBoxes(boxes, torch.tensor([[0.9, 0.8, 0.7, 0.2]]), torch.tensor([[0, 1, 0, 0]]))
    assert sure_boxes(found, 0.3).labels.tolist() == [[0, PADDING, 0, PADDING]]


def test_a_repeated_scored_box_is_one_pseudo_label():
    boxes = np.array([[0.0, 0, 10, 10], [0, 0, 10, 11], [0, 0, 11, 10]])
    record = ImageRecord("a", "a", 20, 20, boxes, np.array([0, 0, 1]), np.zeros(3, bool))
    assert len(by_score(record, 0.5, 0.15).boxes) == 3  # a person drew them
    assert by_score(replace(record, scores=np.array([0.7, 0.9, 0.6])), 0.5, 0.15).boxes.tolist() == boxes[1:].tolist()


def test_the_labeller_drops_parts_and_groups_of_surer_boxes():
    boxes = np.array([[0.0, 0, 10, 10], [1, 1, 4, 4], [1, 1, 4, 4], [0, 0, 30, 10], [20, 0, 30, 10]])
    found = without_parts(Detections(boxes, np.array([0.9, 0.8, 0.7, 0.6, 0.5]), np.array([0, 0, 1, 0, 0])))
    assert found.scores.tolist() == [0.9, 0.7, 0.5]


@pytest.mark.parametrize("seed", range(20))
def test_boxes_follow_every_geometric_augmentation(seed):
    image, rng = np.zeros((90, 140, 3), np.uint8), np.random.default_rng(seed)
    x, y = rng.integers(5, 50, 2)
    image[y : y + 30, x : x + 60, 2] = 255
    sample = Sample(image, np.array([[x, y, x + 60, y + 30]], float), np.array([1]))
    for transform in (SeededFlip(), ScaleJitter(range=(0.5, 1.8))):
        sample = transform(sample, rng)
    rows, columns = np.nonzero(sample.image[..., 2] > 127)
    np.testing.assert_allclose(sample.boxes[0], [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1)


def pixels_and_sizes():
    torch.manual_seed(0)
    return torch.rand(1, 3, 40, 64) * 100 + 60, torch.tensor([[40, 64]])


def test_blur_equals_torchvisions():
    pixels, sizes = pixels_and_sizes()
    found = augmentation.GaussianBlur(sigma=(1.5, 1.5), prob=1)(pixels.clone(), sizes)
    torch.testing.assert_close(found[..., 3:-3, 3:-3], stock_image.gaussian_blur(pixels, 7, 1.5)[..., 3:-3, 3:-3])


def test_colour_jitter_equals_torchvisions(monkeypatch):
    pixels, sizes = pixels_and_sizes()
    draws = iter([0.0, -0.5, 0.25, 1.0, 1.0])
    monkeypatch.setattr(augmentation, "_uniform", lambda *_: torch.full((1, 1, 1, 1), next(draws)))
    found = augmentation.ColourJitter(strength=0.4, prob=1, grey_prob=0)(pixels.clone(), sizes)
    expected = stock_image.adjust_brightness(stock_image.adjust_contrast(pixels / 255, 0.8), 1.1)
    torch.testing.assert_close(found, stock_image.adjust_saturation(expected, 1.4) * 255, atol=0.05, rtol=0)


def test_occlusions_cover_their_stated_share():
    torch.manual_seed(0)
    pixels, sizes = torch.full((200, 3, 64, 96), 300.0), torch.tensor([[64, 96]] * 200)
    noisy = augmentation.NoiseRectangles(probs=[1.0], max_area=0.2)(pixels.clone(), sizes) != 300
    assert noisy.float().mean((1, 2, 3)).min() > 0.01 and noisy.float().mean((1, 2, 3)).max() < 0.22
    cells = F.avg_pool2d(augmentation.CellMask(cell=32, prob=0.5)(pixels, sizes), 32)
    assert cells.unique().tolist() == [0, 300] and (cells == 0).float().mean() == pytest.approx(0.5, abs=0.05)


def test_restyling_recovers_a_change_of_colour_and_contrast_and_skips_padding():
    pixels, sizes = pixels_and_sizes()
    target = pixels * 0.3 + torch.tensor([150.0, 20, 90]).view(3, 1, 1)
    found = augmentation.TargetRestyle(grid=4, prob=1)(pixels.clone(), sizes, F.pad(target, (0, 9, 0, 20)), sizes)
    torch.testing.assert_close(found, target, atol=0.5, rtol=0)


def test_a_negative_takes_the_targets_colour_with_the_opposite_contrast():
    pixels, sizes = torch.tensor([100.0, 140]).repeat(1, 3, 64, 32), torch.tensor([[64, 64]])
    found = augmentation.TargetRestyle(grid=1, prob=1, negatives=1)(pixels.clone(), sizes, pixels - 50, sizes)
    torch.testing.assert_close(found, 190 - pixels, atol=0.01, rtol=0)


def test_dinov2_equals_torchs_transformer_layers():
    state, image = random_dinov2(width=128), torch.randint(256, (42, 42, 3), dtype=torch.uint8)
    pixels = ((image - torch.tensor(MEAN)) / torch.tensor(STD)).permute(2, 0, 1)
    projection = [state[f"embeddings.patch_embeddings.projection.{kind}"] for kind in ("weight", "bias")]
    tokens = torch.cat([state["embeddings.cls_token"][0], F.conv2d(pixels, *projection, 14).flatten(1).T])
    tokens = tokens + state["embeddings.position_embeddings"][0]
    for block in ("encoder.layer.0.", "encoder.layer.1."):
        own = {key.removeprefix(block): value for key, value in state.items()}
        layer = torch.nn.TransformerEncoderLayer(128, 2, 128, 0, "gelu", 1e-6, norm_first=True)
        for kind, shape in (("weight", (-1, 1)), ("bias", (-1,))):
            renamed = {
                "self_attn.in_proj_": torch.cat(
                    [own[f"attention.attention.{n}.{kind}"] for n in ("query", "key", "value")]
                ),
                "self_attn.out_proj.": own[f"attention.output.dense.{kind}"] * own["layer_scale1.lambda1"].view(shape),
                "linear1.": own[f"mlp.fc1.{kind}"],
                "linear2.": own[f"mlp.fc2.{kind}"] * own["layer_scale2.lambda1"].view(shape),
                **{f"norm{n}.": own[f"norm{n}.{kind}"] for n in (1, 2)},
            }
            layer.load_state_dict({name + kind: value for name, value in renamed.items()}, strict=False)
        tokens = layer(tokens)
    expected = F.layer_norm(tokens, [128], state["layernorm.weight"], state["layernorm.bias"], 1e-6)[1:]
    for precision, error in (("float32", 1e-4), ("bfloat16", 0.1)):
        found = DINOv2(state, [1.0], torch.device("cpu"), precision)(image)
        torch.testing.assert_close(found.flatten(0, 1), expected, atol=error, rtol=0)
