"""What every detector family has to do."""

import copy

import numpy as np
import pytest
import torch
from families import CLASSES, FAMILIES, TRANSFORMER_CONFIGS, family_config
from mmdet.registry import MODELS
from mmengine.registry import init_default_scope
from support import random_batch

from mmda.datasets.batch import Sample, collate
from mmda.errors import InputError
from mmda.inference.predictor import Predictor
from mmda.models.adaptation.objective import means, total_loss
from mmda.pipeline.resolve import set_classes
from mmda.pipeline.starting import load_starting_weights
from mmda.runs.model_file import build_detector, model_content, stored_spec
from mmda.runs.stored_detector import read_model, read_stored
from mmda.structures import IGNORED, PADDING, Boxes

every_family = pytest.mark.parametrize("family", FAMILIES)
every_type = pytest.mark.parametrize("family", dict.fromkeys([*FAMILIES, *TRANSFORMER_CONFIGS]))


@pytest.fixture
def started(home_model):
    def start(family, method="source", classes=CLASSES, aliases=None, **options):
        init_default_scope("mmdet")
        cfg = family_config(home_model(family), method, **options)
        set_classes(cfg, classes)
        torch.manual_seed(0)
        adapter = MODELS.build(cfg.model)
        adapter.init_weights(pretrained=False)
        load_starting_weights(adapter.detector, read_stored(cfg.load_from), classes, aliases or {})
        return cfg, adapter

    return start


def one_object(label=0):
    image = np.random.default_rng(0).integers(90, 130, (64, 96, 3), dtype=np.uint8)
    image[16:48, 40:80] = (250, 30, 30)
    return collate([Sample(image, np.array([[40.0, 16, 80, 48]]), np.array([label]))], 32)


def loss_of(detector, batch):
    torch.manual_seed(0)
    return total_loss(means([detector.loss([batch])[0].losses]))


@every_type
def test_the_loss_falls_on_one_image(family, started):
    detector, batch = started(family)[1].detector, one_object()
    optimizer, losses = torch.optim.Adam([p for p in detector.parameters() if p.requires_grad], 2e-3), []
    for _ in range(25):
        optimizer.zero_grad()
        (loss := loss_of(detector, batch)).backward()
        optimizer.step()
        losses.append(loss.item())
        if losses[-1] < 0.8 * losses[0]:
            return
    pytest.fail(f"The loss did not fall by a fifth: {losses}")


@every_family
def test_images_without_boxes_train_and_unlabelled_ones_give_features(family, started):
    detector = started(family)[1].detector
    empty, unlabelled = detector.loss([random_batch(0, [(64, 96), (50, 70)], [0, 0]), random_batch(1, [(64, 64)])])
    total_loss(means([empty.losses])).backward()
    gradients = [p.grad for p in detector.parameters() if p.grad is not None]
    assert all(each.isfinite().all() for each in gradients) and any(each.any() for each in gradients)
    assert not unlabelled.losses and unlabelled.features.table.shape[::2] == (1, detector.map_channels)


@every_family
def test_a_region_to_ignore_is_not_learnt_as_background(family, started):
    detector, batch = started(family)[1].detector, one_object()

    def pull(label):
        """How hard the class layers learn that nothing is in the image."""
        regions = Boxes(torch.tensor([[[-200.0, -200, 300, 300]]]), torch.tensor([[label]]))
        layers = [p for name, p in detector.named_parameters() if name in detector.class_rows() and p.requires_grad]
        gradients = torch.autograd.grad(loss_of(detector, batch._replace(truth=regions)), layers, allow_unused=True)
        return sum(each.abs().sum() for each in gradients if each is not None)

    assert pull(IGNORED) == 0 < pull(PADDING)


@every_type
def test_classes_carry_over_by_name(family, started, home_model):
    """The same detector with its classes in another order finds the same things."""
    image = one_object().images[0].numpy()
    order = list(CLASSES[::-1])
    found = Predictor(started(family, classes=order)[1].detector, "float32")
    expected = Predictor(read_model(str(home_model(family)))[0], "float32")
    for each in (found, expected):
        each.detector.set_min_score(0)
    found, expected = found(image), expected(image)
    best = expected.scores.argmax()
    same = np.isclose(found.scores, expected.scores[best], atol=1e-5) & np.isclose(
        found.boxes, expected.boxes[best], atol=1e-2
    ).all(1)
    assert CLASSES[expected.labels[best]] in [order[label] for label in found.labels[same]]


@every_family
def test_several_classes_seed_one(family, started, home_model):
    def first_class(classes, aliases=None):
        detector = started(family, classes=classes, aliases=aliases)[1].detector
        return {key: detector.state_dict()[key][0] for key in detector.class_rows()}

    merged, dog, ring = first_class(["pet"], {"dog": "pet", "ring": "pet"}), first_class(["dog"]), first_class(["ring"])
    assert merged and not all(torch.equal(dog[key], ring[key]) for key in merged)
    torch.testing.assert_close(merged, {key: (dog[key] + ring[key]) / 2 for key in merged})


@every_type
def test_a_saved_model_gives_the_same_boxes_offline(family, started, tmp_path, monkeypatch):
    cfg, adapter = started(family)
    torch.save(model_content(cfg.model, CLASSES, adapter.detector_state()), tmp_path / "model.pth")
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("went online"))
    detector, classes = read_model(str(tmp_path / "model.pth"))
    with torch.no_grad():
        found, expected = (each.eval().predict(one_object()) for each in (detector, adapter.detector))
    assert classes == list(CLASSES)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@every_family
def test_boxes_stay_exact_under_autocast(family, started):
    detector = started(family)[1].detector
    detector.set_min_score(0)
    with torch.autocast("cpu", torch.bfloat16):
        assert loss_of(detector, one_object()).dtype == torch.float32
        with torch.no_grad():
            boxes = detector.eval().predict(one_object()).boxes
    inner = boxes[(boxes > 0) & (boxes != 64) & (boxes != 96)]
    assert boxes.dtype == torch.float32 and (inner != inner.bfloat16().float()).float().mean() > 0.5


@every_family
def test_alignment_and_self_training_reach_the_detector(family, started):
    alignment = started(family, "center")[0].model.alignment
    adapter = started(family, "aldi", model__alignment=alignment, model__self_training__threshold=0.0)[1]
    adapter.before_update(0, 1)
    adapter.teacher.detector.set_min_score(0)
    losses = adapter({"source": one_object(), "target": random_batch(1, [(64, 96)])})
    assert losses["pseudo_labels"] > 0
    assert ("loss_instance_center" in losses) == (adapter.detector.instance_channels is not None)
    trained = [p for p in adapter.detector.parameters() if p.requires_grad]
    for kind in ("loss_image", "loss_target"):
        part = sum(value for name, value in losses.items() if name.startswith(kind))
        gradients = torch.autograd.grad(part, trained, retain_graph=True, allow_unused=True)
        assert any(each is not None and each.any() for each in gradients), kind


@pytest.mark.parametrize(
    ("family", "method", "options", "message"),
    [
        ("FCOS", "da", {"model__alignment__instance_head": {"_delete_": True, "hidden": [8]}}, "RoIs or queries"),
        ("detr", "aldi", {"model__self_training__type": "SoftDistillation"}, "SoftDistillation needs a Faster R-CNN"),
        ("detr", "da", {"model__alignment__label_free_rois": True}, "label_free_rois"),
        ("detr", "se-center", {}, "'se-center' does not work with the preset transformers"),
        ("RTMDet", "se-center", {}, "SE banks need a plain ResNet, not a CSPNeXt"),
    ],
)
def test_what_cannot_work_is_refused_by_name(family, method, options, message, started):
    with pytest.raises(InputError, match=message):
        started(family, method, **options)


@pytest.mark.parametrize(
    "change",
    [{"model_type": "auto"}, {"backbone_config": {"model_type": "timm_backbone", "backbone": "hf-hub:owner/model"}}],
)
def test_a_stored_transformers_config_cannot_name_a_download(change, started):
    spec = copy.deepcopy(stored_spec(started("detr")[0].model))
    spec["config"] |= change
    with pytest.raises(InputError):
        build_detector(spec)
