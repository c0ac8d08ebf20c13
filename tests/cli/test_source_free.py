"""Runs without labels: from a model, or from class names alone."""

import json
import shutil

import numpy as np
import pytest
from support import NARROW_OPTIONS, assert_same_weights

from mmda import apis
from mmda.committee.calibration import by_name, calibrate_on_seeds
from mmda.committee.members import Piece
from mmda.formats import Detections, ImageRecord, match_classes, read_labels
from mmda.labellers.others.stored import StoredModel
from mmda.labellers.seed import VIEWS, SeedLabeller, best_view
from mmda.pipeline.phases.seed import too_few
from mmda.scoring import score_detections


@pytest.fixture
def adapt(mmda, scenes, tmp_path):
    """Random models are sure of nothing, so every box is an object here."""

    def call(*more, out="run", target=scenes / "hazy", threshold=0.001, status=0):
        common = ["--target", target, "--out", tmp_path / out, "--iters", 3, "--labeller", "none"]
        common += ["--foundation-weights", scenes / "dinov2.safetensors"]
        options = [f"labeller.threshold={threshold}", "labeller.unsure=0.001", "precision=float32"]
        return mmda("adapt", *common, *more, "--cfg-options", *options, status=status)

    return call


def scored(scenes):
    return "--target-val", scenes / "hazy_val.json", "--target-val-images", scenes / "hazy_val"


@pytest.mark.parametrize("family", ["FasterRCNN", "FCOS", "d_fine"])
def test_a_model_adapts_without_its_data_and_is_the_verdicts_yardstick(family, adapt, home_model, scenes, tmp_path):
    model, classes = home_model(family), ["disc", "dog", "triangle"]
    results = adapt("--init", model, *scored(scenes), "--classes", *classes)
    assert list(results["data"]["train"]) == ["target"] and results["data"]["classes"] == classes
    assert results["baseline"] == str(model) and results["history"][-1]["pseudo_labels"] > 0
    labels = match_classes(read_labels(scenes / "hazy_val.json", scenes / "hazy_val"), classes, drop_others=True)
    found = apis.Detector(model, classes=classes, precision="float32").over_files([own.path for own in labels.images])
    assert results["source_only_scores"]["target"]["AP"] == score_detections(labels, list(found))["AP"]
    assert apis.Detector(tmp_path / "run/model.pth").classes == classes


def test_labels_beside_the_target_change_nothing_and_a_cut_run_resumes(adapt, home_model, scenes, tmp_path):
    start = "--init", home_model("FCOS"), "--save-every", 1
    assert adapt(*start)["data"]["classes"] == ["triangle", "dog", "ring", "disc"]
    assert "classes was" in adapt(*start, "--resume", "--classes", "dog", "triangle", "ring", "disc", status=1)
    assert "aliases" in adapt(*start, "--resume", "--alias", "cat=dog", status=1)
    shutil.copytree(scenes / "hazy", tmp_path / "labelled")
    shutil.copy(scenes / "hazy.json", tmp_path / "labelled")
    adapt(*start, out="second", target=tmp_path / "labelled")
    assert_same_weights(tmp_path / "run/model.pth", tmp_path / "second/model.pth")
    for name in ("model.pth", "results.json", "iter_3.pth"):
        (tmp_path / "second" / name).unlink()
    adapt(*start, "--resume", out="second", target=tmp_path / "labelled")
    assert_same_weights(tmp_path / "run/model.pth", tmp_path / "second/model.pth")


def test_class_names_alone_learn_the_open_vocabulary_models_boxes(adapt, home_model, scenes, tmp_path):
    owlvit = home_model("owlvit")
    start = ["--classes", "disc", "square", "--alias", "ball=disc", "--labeller", owlvit]
    results = adapt(*start, *NARROW_OPTIONS, f"phases.seed.model={owlvit}")
    assert results["data"]["classes"] == ["disc", "square"] and results["verdict"]["outcome"] == "cannot tell"
    assert [own["from"] for own in results["labellers"][0]["classes"].values()] == [["disc", "ball"], ["square"]]
    assert json.loads((tmp_path / "run/seed_labels.json").read_text())["annotations"]
    message = adapt(*start, *NARROW_OPTIONS, f"phases.seed.model={owlvit}", out="blind", threshold=1.01, status=1)
    assert "finds next to nothing" in message and not list((tmp_path / "blind").rglob("*.pth"))


def test_starts_that_cannot_work_are_refused(adapt, home_model, scenes):
    assert "--init or --classes" in adapt(status=1)
    assert "needs labels" in adapt("--classes", "disc", "--method", "aldi", status=1)
    assert "once" in adapt("--classes", "disc", "disc", status=1)
    assert "takes no --source" in adapt("--source", scenes / "clear.json", "--method", "source-free", status=1)
    assert "cat is not among" in adapt("--init", home_model("FCOS"), "--classes", "disc", "cat", status=1)
    assert "gives the name dsic" in adapt("--classes", "disc", "--alias", "ball=dsic", status=1)
    assert "square" in adapt("--init", home_model("FCOS"), *scored(scenes), status=1)
    boxes = scenes / "hazy.json"
    assert "the run has none" in adapt("--classes", "disc", "--labeller", boxes, "--labeller-source", boxes, status=1)


def test_a_users_boxes_need_no_seeds(adapt, home_model, scenes, tmp_path):
    given = "--pseudo-labels", scenes / "hazy.json", "--labeller", home_model("FCOS")
    results = adapt("--classes", "disc", "square", "triangle", "ring", *given, *NARROW_OPTIONS)
    assert not (tmp_path / "run/seed_labels.json").exists() and "on the seeds" in results["labellers"][0]["reason"]
    assert any("ring to learn from" in own for own in results["warnings"])


def test_seeds_map_a_labellers_classes_and_do_not_count_what_they_missed_against_it():
    corners = np.arange(8.0)[:, None] * 20 + [0, 0, 10, 10]
    seeds = ImageRecord("", "", 200, 200, corners[:6], np.array([0, 0, 0, 1, 1, 1]), np.zeros(6, bool))
    found = Detections(corners, np.array([0.9] * 6 + [0.99] * 2), np.array([2, 2, 2, 0, 0, 0, 2, 2]))
    classes, names = ["vehicle", "person"], ["dog", "person", "car"]
    vehicle, person = calibrate_on_seeds([seeds], classes, [found], names, 0.8, by_name(classes, names, {}, 0.8))
    assert (vehicle.ap50, vehicle.map.sources, vehicle.map.weight) == (100, [2], 1)
    assert person.map.sources == [1] and vehicle.map.bias == pytest.approx(-np.log(4))


@pytest.mark.parametrize("inverted", [False, True])
def test_a_target_of_the_opposite_contrast_is_shown_as_negatives(inverted, home_model, monkeypatch):
    def bright_spot(self, piece):
        rows, columns = np.nonzero(piece.pixels[..., 0] > 128)
        box = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
        return Detections(box, np.array([0.9 if len(rows) < 500 else 0.02]), np.array([self.classes.index("disc")]))

    monkeypatch.setattr(StoredModel, "look", bright_spot)
    image = np.zeros((64, 96, 3), np.uint8)
    image[10:20, 30:50] = 255
    image = 255 - image if inverted else image
    labeller = SeedLabeller(classes=["disc"], model=str(home_model("FCOS")), config=None, aliases={}, precision="auto")
    labeller.choose_view([Piece(image)])
    assert labeller.view == ("as grey negatives" if inverted else "as they are")
    np.testing.assert_allclose(labeller([image])[0].boxes, [[30, 10, 50, 20]], atol=1e-3)


@pytest.mark.parametrize("scores, best", [((1.8, 3.6, 4.9), 2), ((13, 14, 9), 1), ((1, 1.01, 1.4), 0), ((1, 3, 2), 1)])
def test_false_boxes_in_one_view_do_not_raise_the_bar_for_another(scores, best):
    assert best_view(dict(zip(VIEWS, scores, strict=True))) == list(VIEWS)[best]


@pytest.mark.parametrize("images, least", [(4, 3), (40, 10), (80, 20), (300, 20), (1000, 50)])
def test_a_few_chance_boxes_are_too_few_seeds(images, least):
    assert too_few(least - 1, images) and not too_few(least, images)


def test_seeds_are_never_looked_for_in_enlarged_images(adapt, home_model, monkeypatch):
    zoomed = []
    monkeypatch.setattr("mmda.pipeline.phases.label.find_zoom", lambda lead, *_: zoomed.append(lead.name) or 1)
    adapt("--init", home_model("FCOS"))
    assert zoomed == ["FoundationLabeller"]
