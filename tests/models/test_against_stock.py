import numpy as np
import pytest
import torch
import torchvision
from mmdet.models.task_modules import MaxIoUAssigner
from mmengine.structures import InstanceData
from stock_oracle import stock_inputs, stock_twin
from support import build_model, random_batch
from tiny_run import UNTRAINED, tiny_config

from mmda.apis.training import load_config
from mmda.inference.predictor import Predictor
from mmda.models.detectors.faster_rcnn.roi_align import roi_align
from mmda.models.detectors.faster_rcnn.sampling import NEGATIVE, UNUSED, BoxSampler
from mmda.models.layers.nms import select_boxes, survivors, survivors_by_matrix
from mmda.presets import preset_config
from mmda.structures import EMPTY, IGNORED, Boxes, Pyramid

SIZES = [(70, 120), (90, 61)]


def config(preset):
    if preset.endswith("Loss"):
        cfg = tiny_config("source")
        for head in (cfg.model.rpn_head, cfg.model.roi_head.bbox_head):
            head.reg_decoded_bbox, head.loss_bbox = True, {"type": preset, "loss_weight": 2.0}
        return cfg
    if preset == "small":
        return tiny_config("source")
    few = {"train_cfg.rpn_proposal.max_per_img": 6, "test_cfg.rpn.max_per_img": 8}
    return load_config(preset_config(preset, "source"), UNTRAINED | {f"model.{k}": v for k, v in few.items()})


@pytest.mark.parametrize(
    ("preset", "box_counts", "border"),
    [
        ("small", [3, 20], -1),
        ("small", [4, 2], 0),
        ("small", [0, 2], -1),
        ("small", [0, 0], -1),
        ("c4", [2, 1], -1),
        ("fpn", [2, 1], -1),
        ("GIoULoss", [3, 2], -1),
        ("IoULoss", [0, 2], -1),
    ],
)
def test_losses_and_gradients_equal_stock(preset, box_counts, border):
    cfg = config(preset)
    cfg.model.train_cfg.rpn.allowed_border = border
    # With room for every candidate, both sides draw the same samples.
    cfg.model.train_cfg.rpn.sampler.num = cfg.model.train_cfg.rcnn.sampler.num = 100_000
    ours, batch = build_model(cfg), random_batch(1, SIZES, box_counts)
    if box_counts[0] > 2:
        batch.truth.labels[0, 1] = IGNORED
    stock = stock_twin(cfg, ours)

    losses = ours({"source": batch})
    del losses["feature_rms"]
    expected = stock(**stock_inputs(stock, batch), mode="loss")
    expected = {k: sum(v) if isinstance(v, list) else v for k, v in expected.items() if k != "acc"}
    torch.testing.assert_close(losses, expected, rtol=1e-4, atol=1e-6)

    sum(losses.values()).backward()
    sum(expected.values()).backward()
    wanted = {name: p.grad for name, p in stock.named_parameters() if p.requires_grad}
    found = {name: p.grad for name, p in ours.detector.named_parameters() if p.requires_grad}
    assert found.keys() == wanted.keys()
    tolerance = 1e-2 if preset == "c4" else 2e-3  # on maps this small, one ReLU that rounds the other way shows
    for name, gradient in wanted.items():
        assert (found[name] - gradient).norm() <= tolerance * gradient.norm() + 1e-7, name


@pytest.mark.parametrize("preset", ["small", "c4"])
def test_predictions_equal_stock_with_its_weights_loaded_back(preset):
    cfg, batch = config(preset), random_batch(2, SIZES[:1])
    cfg.model.data_preprocessor.resize.enlarge = False
    stock = stock_twin(cfg, build_model(cfg)).eval()
    ours = build_model(cfg, seed=5).detector
    ours.load_state_dict(stock.state_dict())
    with torch.no_grad():
        expected = stock(**stock_inputs(stock, batch), mode="predict")[0].pred_instances
    expected = expected[(expected.bboxes[:, 2:] > expected.bboxes[:, :2]).all(1)]
    found = Predictor(ours, "float32")(batch.images[0, :70, :120].numpy())
    assert len(expected) > 3
    np.testing.assert_allclose(found.boxes, expected.bboxes, atol=1e-2)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-4)
    np.testing.assert_array_equal(found.labels, expected.labels)


def random_boxes(*shape, grid=None):
    corners = torch.rand(*shape, 2) * 60
    boxes = torch.cat([corners, corners + 4 + torch.rand(*shape, 2) * 40], -1)
    return (boxes / grid).ceil() * grid + torch.tensor([0, 0, grid, grid]) if grid else boxes


@pytest.mark.parametrize("seed", range(12))
def test_assignment_equals_stock_with_ties_and_ignored_regions(seed):
    torch.manual_seed(seed)
    settings = {"pos_iou_thr": 0.7, "neg_iou_thr": 0.3, "min_pos_iou": 0.3, "ignore_iof_thr": 0.5}
    settings["match_low_quality"] = bool(seed % 2)
    candidates, boxes = random_boxes(300, grid=8), random_boxes(32, grid=8)
    labels = torch.randint(-1, 3, (32,))
    labels[seed] = IGNORED
    sampler = BoxSampler({"assigner": settings, "sampler": {"num": 1, "pos_fraction": 1}})
    match = sampler.assign(candidates[None], torch.ones(1, 300, dtype=bool), Boxes(boxes[None], labels[None]))
    real = (labels >= 0).nonzero()[:, 0]
    expected = MaxIoUAssigner(**settings).assign(
        InstanceData(priors=candidates),
        InstanceData(bboxes=boxes[real], labels=labels[real]),
        InstanceData(bboxes=boxes[labels == IGNORED]),
    )
    assert torch.equal(match[0], torch.cat([torch.tensor([UNUSED, NEGATIVE]), real])[expected.gt_inds + 1])


@pytest.mark.parametrize(
    ("positives", "negatives", "taken"),
    [(30, 50, (4, 12)), (2, 50, (2, 14)), (30, 3, (4, 3)), (0, 0, (0, 0))],
)
def test_sampling_fills_its_quotas_evenly(positives, negatives, taken):
    torch.manual_seed(0)
    sampler = BoxSampler(
        {"assigner": {"pos_iou_thr": 0.5, "neg_iou_thr": 0.5}, "sampler": {"num": 16, "pos_fraction": 0.25}}
    )
    match = torch.tensor([0] * positives + [NEGATIVE] * negatives + [UNUSED] * 20).expand(2000, -1)
    samples = sampler.sample(match, Boxes(torch.zeros(2000, 1, 4), torch.zeros(2000, 1, dtype=int)))
    assert (samples.positive.sum(1) == taken[0]).all() and (samples.valid.sum(1) == sum(taken)).all()
    frequency = torch.bincount(samples.indices[samples.valid], minlength=match.shape[1]) / 2000
    expected = [taken[0] / max(positives, 1)] * positives + [taken[1] / max(negatives, 1)] * negatives + [0] * 20
    torch.testing.assert_close(frequency, torch.tensor(expected, dtype=torch.float32), atol=0.04, rtol=0)


@pytest.mark.parametrize("samples", [0, 1, 2])
def test_roi_align_equals_torchvision_also_past_the_border(samples):
    torch.manual_seed(samples)
    maps = [torch.randn(2, 5, 16 // n, 20 // n, requires_grad=True) for n in (1, 2)]
    boxes, levels = random_boxes(2, 30) * 1.5 - 15, torch.randint(2, (2, 30))
    found = roi_align(Pyramid(maps, [4, 8], None), boxes, levels, 3, samples)
    each = [
        torchvision.ops.roi_align(m, list(boxes), 3, 1 / s, samples, True) for m, s in zip(maps, [4, 8], strict=True)
    ]
    expected = torch.where(levels.view(-1, 1, 1, 1) == 0, *each)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    slope = torch.randn_like(expected)
    gradients = [torch.autograd.grad(pooled, maps, slope) for pooled in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


@pytest.mark.parametrize("seed", range(4))
def test_matrix_nms_equals_greedy_nms(seed):
    torch.manual_seed(seed)
    boxes, scores = random_boxes(3, 400), torch.rand(3, 400) - 0.1
    kept = survivors(boxes, scores, 0.5)
    assert 10 < kept[0].sum() < 300
    assert torch.equal(survivors_by_matrix(boxes, scores, 0.5), kept)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("wanted", [0, 1, 20, 150, 2000])
def test_nms_that_stops_early_equals_torchvisions(seed, wanted):
    torch.manual_seed(seed)
    threshold = (0.1, 0.7)[seed % 2]  # few survivors, so several rounds, or many
    boxes, scores = random_boxes(2, 4, 200), torch.rand(2, 4, 200)
    scores = (scores * 16).round() / 16 if seed >= 4 else scores  # bfloat16 logits tie
    scores[torch.rand_like(scores) < 0.2] = scores[0, 1] = EMPTY
    found = select_boxes(boxes, scores, {"nms": {"iou_threshold": threshold}, "max_per_img": wanted})
    for image in range(2):
        groups, places = torch.where(scores[image] >= 0)
        own_boxes, own_scores = boxes[image, groups, places], scores[image, groups, places]
        kept = torchvision.ops.batched_nms(own_boxes, own_scores, groups, threshold)
        assert torch.equal(found.scores[image][found.valid()[image]], own_scores[kept[:wanted]])
        chosen = torch.column_stack([found.boxes[image], found.labels[image]])[found.valid()[image]]
        allowed = torch.column_stack([own_boxes, groups])[kept]
        assert set(map(tuple, chosen.tolist())) <= set(map(tuple, allowed.tolist()))


def test_boxes_stay_float32_under_autocast():
    model, batch = build_model(tiny_config()).detector.eval(), random_batch(0, [(64, 1000)])
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        found = model.predict(batch)
    assert found.boxes.dtype == found.scores.dtype == torch.float32
    far = found.boxes[found.boxes > 256]
    assert (far != far.bfloat16().float()).float().mean() > 0.5
