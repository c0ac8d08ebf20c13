"""Other labellers and the committee, through the commands."""

import json
from dataclasses import asdict
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from exporting.models_and_boxes import assert_same_boxes, drawn
from families import TRANSFORMER_CONFIGS
from support import adapt_arguments, assert_same_weights
from tiny_run import NARROW

from mmda import apis
from mmda.committee import members
from mmda.committee.members import Member, Piece, of_pixels
from mmda.committee.vote import ClassMap, same_classes
from mmda.errors import InputError
from mmda.formats import Detections, ImageRecord, load_image
from mmda.labellers import labelling
from mmda.labellers.others.library import LibraryModel
from mmda.labellers.others.look_cache import LookCache
from mmda.models.weights import hub
from mmda.tiling import Tiling

CLASSES = ("disc", "square", "triangle")


@pytest.fixture
def adapt(mmda, scenes, tmp_path):
    def call(*more, out="run", status=0):
        foundation = ["--foundation-weights", scenes / "dinov2.safetensors"]
        return mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path / out), *foundation, *more, status=status)

    return call


def renamed_copy(labels, path, names, score=0.3):
    coco = json.loads(labels.read_text())
    coco["categories"] = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    coco["annotations"] = [box | {"score": score} for box in coco["annotations"]]
    path.write_text(json.dumps(coco))
    return path


def test_the_source_maps_a_box_files_classes_and_drops_a_useless_model(adapt, home_model, scenes, tmp_path):
    theirs = ("<b>ball", "7", "disc")
    source, target = (renamed_copy(scenes / f"{n}.json", tmp_path / f"{n}.json", theirs) for n in ("clear", "hazy"))
    results = adapt(
        "--labeller",
        target,
        "--labeller-source",
        source,
        "--labeller",
        home_model("detr"),
        "--iters",
        5,
        "--cfg-options",
        "labeller.threshold=0.3",
    )
    boxes, model = results["labellers"]
    assert {name: own["from"] for name, own in boxes["classes"].items()} == dict(
        zip(CLASSES, ([n] for n in theirs), strict=True)
    )
    assert boxes["passed"] and not model["passed"] and "members" not in results
    labelled, truth = (json.loads(path.read_text()) for path in (tmp_path / "run/target_labels.json", target))
    sure = [
        (box["image_id"], box["category_id"], [round(v) for v in box["bbox"]])
        for box in labelled["annotations"]
        if not box["iscrowd"]
    ]
    assert len(sure) == len(truth["annotations"])
    for box in truth["annotations"]:
        assert any(
            own[:2] == (box["image_id"], box["category_id"]) and np.allclose(own[2], box["bbox"], atol=3)
            for own in sure
        )
    report = (tmp_path / "run/report.html").read_text()
    assert "&lt;b&gt;ball" in report and "Dropped." in report


def test_a_box_file_without_source_boxes_goes_by_name(adapt, scenes, tmp_path):
    boxes = renamed_copy(scenes / "hazy.json", tmp_path / "boxes.json", ("ball", "b", "c"), score=0.95)
    assert "--labeller-source" in adapt("--labeller", boxes, status=1)
    assert "takes the place" in adapt("--labeller", boxes, "--pseudo-labels", boxes, status=1)
    assert "does not exist" in adapt("--labeller", "facebook/detr-resnet-50", status=1)
    (own,) = adapt("--labeller", boxes, "--alias", "ball=disc", out="second")["labellers"]
    assert [each["from"] for each in own["classes"].values()] == [["disc"], [], []]


@pytest.fixture(scope="module")
def committee(home_model, scenes, tmp_path_factory):
    """Random models pass no audition, so this one is given."""
    folder = tmp_path_factory.mktemp("committee")
    maps = {
        name: {"from": [], "AP50": 50, "map": asdict(ClassMap([n, 3], 0.5, 0.8, 0.5, (0, 0.1, 0, 0)))}
        for n, name in enumerate(CLASSES)
    }
    passed = [
        {"name": name, "entry": name, "passed": True, "reason": "", "classes": maps}
        for name in (str(home_model(family)) for family in ("detr", "owlvit"))
    ]
    (folder / "given.json").write_text(json.dumps({"format_version": 1, "labellers": passed}))

    def train(out, labels=None, **settings):
        sets = {name: {"labels": scenes / f"{name}.json", "images": scenes / name} for name in ("clear", "hazy_val")}
        target = {"images": scenes / "hazy", "labels": labels}
        settings |= {"foundation_weights": scenes / "dinov2.safetensors", "labellers": ["none"], "iters": 3}
        options = NARROW | {"phases.audition.given": str(folder / "given.json")}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(members, "ACTIVE", 1e-3)
            patch.setattr(members, "SILENT", 0)
            val = None if labels else sets["hazy_val"]
            return apis.adapt(sets["clear"], target, folder / out, target_val=val, options=options, **settings)

    return SimpleNamespace(folder=folder / "run", results=train("run"), train=train)


def test_a_committees_file_gives_the_runs_scores_and_holds_the_small_presets_model(committee, mmda, scenes, tmp_path):
    model, results = committee.folder / "model.pth", committee.results
    assert results["members"][::3] == ["student", "enlarged student"] and len(results["members"]) == 4
    assert mmda("test", committee.folder / "config.py", model, "--work-dir", tmp_path)["scores"] == results["scores"]
    image = scenes / "hazy_val/0001.png"
    together, alone = (apis.Detector(path)(image) for path in (model, committee.folder / "student.pth"))
    assert not np.array_equal(together.scores, alone.scores)
    threshold = float(together.scores[2:4].mean())
    np.testing.assert_array_equal(apis.Detector(model, min_score=threshold)(image).boxes, together.boxes[:3])
    assert committee.train("small", preset="small")["scores"] == results["student_scores"]
    assert_same_weights(committee.folder / "student.pth", committee.folder / "../small/model.pth")
    assert "mmdet_checkpoint.pth" in apis.export(model, tmp_path / "home", format="native")["files"]


def test_target_labels_change_nothing_in_a_committee(committee, scenes):
    committee.train("labelled", labels=scenes / "hazy.json")
    first, second = (torch.load(committee.folder / f"../{name}/model.pth") for name in ("run", "labelled"))
    torch.testing.assert_close(first["state_dict"], second["state_dict"], rtol=0, atol=0)
    assert first["committee"]["maps"] == second["committee"]["maps"]


def test_a_committees_onnx_file_gives_its_boxes_at_any_size(committee, tmp_path):
    model = committee.folder / "model.pth"
    path = apis.export(model, tmp_path / "model.onnx")["onnx"]
    detector, small, large = apis.Detector(model, precision="float32"), *(drawn(1, n).repeat(64, 0) for n in (96, 288))
    alone, found = onnxruntime.InferenceSession(path).run(["boxes"], {"image": small})[0], apis.Detector(path)(large)
    for boxes, image in ((alone, small), (found.boxes, large)):  # resizing can differ by a level, and so can NMS
        same = np.abs(boxes[:, None] - detector(image).boxes).max(2) < 0.6
        assert same.any(0).mean() > 0.9 and same.any(1).mean() > 0.9
    assert len(apis.Detector(path, tiles=False)(large).scores) < len(found.scores)


def test_owlvit_gives_the_librarys_boxes(home_model, mmda, scenes, tmp_path):
    folder, image, names = home_model("owlvit"), load_image(scenes / "clear/0001.png"), ["disc", "red square"]
    words = transformers.CLIPTokenizer.from_pretrained(folder)([f"a photo of a {name}" for name in names], padding=True)
    pixels = (
        torch.nn.functional.interpolate(torch.tensor(image).permute(2, 0, 1)[None], (32, 32))[0]
        .permute(1, 2, 0)
        .numpy()
    )
    inputs = transformers.OwlViTImageProcessor.from_pretrained(folder)(pixels, return_tensors="pt")
    with torch.no_grad():
        output = transformers.OwlViTForObjectDetection.from_pretrained(folder)(
            **inputs, **words.convert_to_tensors("pt")
        )
    scores, pairs = output.logits[0].sigmoid().flatten().topk(16)
    boxes = transformers.image_transforms.center_to_corners_format(output.pred_boxes[0, pairs // 2]).clamp(0, 1) * 32
    assert_same_boxes(
        (boxes, scores, pairs % 2), apis.Detector(folder, classes=names, precision="float32")(pixels.copy())
    )
    assert "--classes" in mmda("predict", folder, scenes / "hazy", "--out", tmp_path, status=1)


def test_classes_choose_among_a_detectors_own(home_model, scenes):
    everything, chosen = (
        apis.Detector(home_model("d_fine"), classes=own, min_score=0) for own in (None, ["disc", "dog"])
    )
    found, expected = (each(scenes / "clear/0001.png") for each in (chosen, everything))
    names = [everything.classes[label] for label in expected.labels]
    assert [chosen.classes[label] for label in found.labels] == [name for name in names if name in chosen.classes] != []
    with pytest.raises(InputError, match="no class 'cat'"):
        apis.Detector(home_model("d_fine"), classes=["cat"])


def test_any_other_detector_of_the_library_can_label(tmp_path):
    settings = TRANSFORMER_CONFIGS["detr"] | {
        "id2label": {0: "a", 1: "b"},
        "hidden_size": 32,
        "initializer_bias_prior_prob": 0.5,
    }
    settings.pop("d_model")
    transformers.DabDetrForObjectDetection(transformers.DabDetrConfig(**settings)).save_pretrained(tmp_path)
    transformers.ConditionalDetrImageProcessor(size={"shortest_edge": 64, "longest_edge": 96}).save_pretrained(tmp_path)
    labeller = LibraryModel(str(tmp_path), CLASSES)
    found = labeller.look(Piece(drawn(64, 96)))
    assert (
        labeller.classes == ["a", "b"] and found.boxes.shape == (len(found.labels), 4) and set(found.labels) == {0, 1}
    )


def test_downloads_are_announced_and_missing_ones_named_or_skipped(mmda, scenes, tmp_path, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args, **kwargs: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda address: SimpleNamespace(size=2e8))
    arguments = [own for own in adapt_arguments(scenes, scenes / "hazy", tmp_path) if own not in ("--labeller", "none")]
    message = mmda(*arguments, status=1)
    assert "Downloading 600 MB" in message and "--skip-missing" in message and not list(tmp_path.rglob("*.pth"))
    assert all(message.count(name) == 2 for name in hub.PINNED if "timm" not in name)
    foundation = f"labeller.foundation.weights={scenes / 'dinov2.safetensors'}"
    results = mmda(*arguments, foundation, "--skip-missing")
    assert [own["reason"] for own in results["labellers"]] == ["Left out, as it could not be downloaded."] * 2


def test_a_labellers_boxes_are_remembered_by_pixels_and_recipe():
    calls = []

    def look(image):
        calls.append(image)
        return Detections(np.array([[0.1, 0, 5, image.max()]]), np.array([0.3], np.float32), np.array([2]))

    found = [LookCache(look, recipe)(drawn(side, 9)) for recipe, side in ((b"a", 8), (b"a", 8), (b"b", 8), (b"a", 7))]
    assert len(calls) == 3 and found[1].boxes.tolist() == look(drawn(8, 9)).boxes.tolist()


@pytest.mark.parametrize("side, zoom", [(12, 1), (5, 2), (3, 4)])
def test_a_target_with_smaller_objects_is_enlarged(side, zoom, monkeypatch):
    from tiling.test_tiling import TILE, Squares, assert_each_found_once, scene

    image, boxes = scene(*TILE, 40, side=side)
    record, tiling = ImageRecord("", "", *TILE, boxes[:0], np.empty(0, int), np.empty(0, bool)), Tiling(TILE)
    monkeypatch.setattr(labelling, "load_record", lambda record: image)
    lead = Member("", of_pixels(lambda pixels: Squares().look((pixels > 127).astype(np.uint8))), same_classes(1))
    assert labelling.find_zoom(lead, [record] * 16, tiling) == zoom
    assert_each_found_once(labelling.Labelling([lead], tiling, zoom, 0.15)(record), boxes)


def test_a_lost_labellers_faint_boxes_neither_zoom_nor_fill_the_labels(monkeypatch):
    boxes = np.arange(300.0)[:, None] % 40 + [0, 0, 5, 5]
    carpet = Detections(boxes, np.linspace(0.45, 0.3, 300), np.zeros(300, int))
    record, tiling = ImageRecord("", "", 200, 100, boxes[:0], np.empty(0, int), np.empty(0, bool)), Tiling((200, 100))
    monkeypatch.setattr(labelling, "load_record", lambda record: drawn(100, 200))
    lead = Member("", lambda piece: carpet, same_classes(1))
    assert labelling.find_zoom(lead, [record] * 16, tiling) == 1
    assert labelling.Labelling([lead], tiling, 1, 0.15)(record).scores.tolist() == carpet.scores[:50].tolist()


def test_headroom_lets_a_somewhat_larger_target_be_seen_whole_and_keeps_the_field_of_view():
    plain, crops = Tiling((360, 360)), Tiling((360, 360), span=3)
    assert plain.excess((640, 480)) > 1 == plain.widened(1.5).excess((640, 480))
    assert crops.widened(1.5).usual_frame((1080, 1080)) == (540, 540) and crops.widened(1.5).span == 2
