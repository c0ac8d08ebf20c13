"""Each home library gives our boxes from the exported files, and so does mmda when they come back."""

from pathlib import Path

import mmda.compat  # noqa: F401

import cv2
import pytest
import torch
import transformers
from exporting.models_and_boxes import (
    CLASSES,
    V1,
    assert_same_boxes,
    drawn,
    save_changed,
    save_convnext_model,
    save_preset_model,
)
from families import ONE_STAGE, TRANSFORMERS
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmengine.config import Config
from support import run

from mmda import apis
from mmda.cli.main import main
from mmda.errors import InputError
from mmda.pipeline.starting import keep_trained_banks, load_starting_weights, take_architecture
from mmda.presets import preset_config
from mmda.runs.model_file import build_detector, stored_spec
from mmda.runs.stored_detector import read_stored

IMAGES = [drawn(61, 35), drawn(150, 333), drawn(70, 90)]
SHRINKING = "mmda.exporting.native.shrink_only_resize"
BANKS = "mmda.models.backbones.se_adaptor_resnet"


def mmdet_paths(result):
    assert result["library"] == "mmdet"
    return [str(Path(result["native"], name)) for name in ("mmdet_config.py", "mmdet_checkpoint.pth")]


def as_ours(boxes, scores, labels, min_score):
    """The libraries also give boxes with no area, and FCOS gives some below its threshold."""
    boxes, scores, labels = map(torch.as_tensor, (boxes, scores, labels))
    kept = (scores >= min_score) & (boxes[:, 2:] > boxes[:, :2]).all(1)
    return boxes[kept], scores[kept], labels[kept]


def assert_comes_back(path, ours):
    back = apis.Detector(path, precision="float32")
    assert (back.classes, back.min_score) == (ours.classes, ours.min_score)
    for image in IMAGES:
        found = back(image)
        assert_same_boxes((found.boxes, found.scores, found.labels), ours(image), 0.01)


def assert_mmdetection_agrees(model, folder, imports, min_score=None):
    config, checkpoint = mmdet_paths(apis.export(model, folder, format="native", min_score=min_score))
    # Users' files name these modules, so they must not move.
    assert Config.fromfile(config).get("custom_imports", {}).get("imports", []) == imports
    assert imports or "mmda" not in Path(config).read_text()
    ours = apis.Detector(model, min_score=min_score, precision="float32")
    stock = init_detector(config, checkpoint, device="cpu")
    inferencer = DetInferencer(weights=checkpoint, device="cpu", show_progress=False)
    assert stock.dataset_meta["classes"] == inferencer.model.dataset_meta["classes"] == ours.classes
    for image in IMAGES:
        bgr, expected = image[..., ::-1].copy(), ours(image)
        for found in (inference_detector(stock, bgr).pred_instances, inferencer(bgr)["predictions"][0]):
            assert_same_boxes(as_ours(found["bboxes"], found["scores"], found["labels"], ours.min_score), expected)
    assert_comes_back(checkpoint, ours)


@pytest.mark.parametrize("family", ["FasterRCNN", *ONE_STAGE])
def test_mmdetection_gives_our_boxes_with_nothing_of_ours(family, home_model, tmp_path):
    assert_mmdetection_agrees(home_model(family), tmp_path, [], min_score=0.002)


@pytest.mark.parametrize(
    ("preset", "method", "imports"),
    [("small", "source", [SHRINKING]), ("small", "se-center", [SHRINKING, BANKS]), ("c4", "source", [SHRINKING])],
)
def test_mmdetection_gives_our_presets_boxes(preset, method, imports, tmp_path):
    assert_mmdetection_agrees(save_preset_model(preset, tmp_path, method), tmp_path, imports)


def test_mmdetection_stretches_as_we_do(home_model, tmp_path):
    resize = {"long_side": 70, "short_side": 90, "keep_ratio": False}
    model = save_changed(home_model("FCOS"), tmp_path, lambda spec: spec["data_preprocessor"].update(resize=resize))
    assert_mmdetection_agrees(model, tmp_path, [])


def test_a_version_1_model_runs_in_a_process_that_imported_only_the_repairs(tmp_path):
    config, checkpoint = mmdet_paths(apis.export(V1 / "model.pth", tmp_path, format="native"))
    script = (
        "import sys, mmda.compat; from mmdet.apis import DetInferencer;"
        "found = DetInferencer(*sys.argv[1:3], device='cpu')(sys.argv[3], out_dir=sys.argv[4], pred_score_thr=0);"
        "print(*found['predictions'][0]['scores'])"
    )
    scores = run("-c", script, config, checkpoint, V1 / "image.png", tmp_path).stdout.splitlines()[-1].split()
    expected = apis.Detector(V1 / "model.pth", precision="float32")(V1 / "image.png")
    assert list(map(float, scores)) == pytest.approx(expected.scores, abs=1e-4)
    assert cv2.imread(str(tmp_path / "vis" / "image.png")) is not None


def test_the_files_read_back_with_their_banks(tmp_path):
    model = save_preset_model("small", tmp_path)
    config, checkpoint = mmdet_paths(apis.export(model, format="native"))
    assert Path(config).parent == tmp_path / "model_native"
    ours = read_stored(str(model))
    for back in (read_stored(checkpoint), read_stored(checkpoint, config)):
        assert back.classes == CLASSES
        assert all(back.spec()[part] == ours.spec()[part] for part in ("backbone", "neck", "rpn_head", "roi_head"))
        torch.testing.assert_close(back.state, ours.state, rtol=0, atol=0)


@pytest.mark.parametrize(("preset", "family"), [("small", None), ("one-stage", "RTMDet"), ("transformers", "detr")])
def test_init_takes_the_files(preset, family, home_model, tmp_path):
    model = home_model(family) if family else V1 / "model.pth"
    apis.export(model, tmp_path, format="native")
    init = str(tmp_path if preset == "transformers" else tmp_path / "mmdet_checkpoint.pth")
    cfg, ours = apis.load_config(preset_config(preset, "source"), {"init": None}), read_stored(str(model))
    take_architecture(cfg, read_stored(init))
    keep_trained_banks(cfg.model, read_stored(init).spec())
    detector = build_detector(stored_spec(cfg.model))
    load_starting_weights(detector, read_stored(init), ours.classes, {})
    torch.testing.assert_close(dict(detector.state_dict()), dict(ours.state), rtol=0, atol=0)


@pytest.mark.parametrize("family", TRANSFORMERS)
def test_transformers_gives_our_boxes(family, home_model, tmp_path):
    pixels = {"mean": [100, 110, 120], "std": [200, 210, 220]}  # no processor's default
    model = save_changed(home_model(family), tmp_path, lambda spec: spec["data_preprocessor"].update(pixels))
    folder = apis.export(model, format="native")["native"]
    ours = apis.Detector(model, precision="float32")
    network = transformers.AutoModelForObjectDetection.from_pretrained(folder, local_files_only=True)
    processor = transformers.AutoImageProcessor.from_pretrained(folder, local_files_only=True)
    assert network.config.id2label == dict(enumerate(ours.classes))
    for image in IMAGES:
        with torch.no_grad():
            output = network(**processor(images=image, return_tensors="pt"))
        (found,) = processor.post_process_object_detection(output, ours.min_score, [image.shape[:2]])
        boxes = found["boxes"].clamp(min=0).minimum(torch.tensor(image.shape[1::-1] * 2))
        assert_same_boxes(as_ours(boxes, found["scores"], found["labels"], 0), ours(image))
    assert_comes_back(folder, ours)


@pytest.mark.parametrize(
    ("family", "pixels", "resize", "message"),
    [
        ("detr", {"bgr": True}, {}, "detr model takes BGR"),
        ("detr", {}, {"enlarge": False}, "never enlarges"),
        ("detr", {}, {"style": "mmdet"}, "style mmdet"),
        ("rt_detr_v2", {}, {"keep_ratio": True}, "rt_detr_v2 model pads"),
        ("FCOS", {}, {"style": "transformers"}, "style, transformers"),
    ],
)
def test_pixels_that_the_library_cannot_give_are_refused(family, pixels, resize, message, home_model, tmp_path):
    def change(spec):
        spec["data_preprocessor"].update(pixels)
        spec["data_preprocessor"]["resize"].update(resize)

    with pytest.raises(InputError, match=message):
        apis.export(save_changed(home_model(family), tmp_path, change), tmp_path / "out", format="native")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"model__rpn_head__adaptor": {}}, "bank on the RPN"), ({"model__data_preprocessor__mean": [0, 0, 0]}, "padding")],
)
def test_banks_that_mmdetection_cannot_run_are_refused(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        apis.export(save_preset_model("small", tmp_path, **options), format="native")


def test_no_file_is_lost(home_model, tmp_path, capfd):
    def export(model, *options, out=tmp_path):
        status = main(["export", str(model), "--format", "native", "--out", str(out), *options])
        return status, "".join(capfd.readouterr())

    theirs = [tmp_path / name for name in ("notes.txt", "model-00001-of-00002.safetensors", "config.json")]
    for path in theirs:
        path.write_text("theirs")
    assert "pass --overwrite" in export(home_model("detr"))[1]
    assert "no place for --min-score" in export(home_model("detr"), "--overwrite", "--min-score", "0.5")[1]
    assert "is a file" in export(home_model("detr"), "--overwrite", out=theirs[0])[1]
    assert sorted(tmp_path.iterdir()) == sorted(theirs)
    assert export(home_model("detr"), "--overwrite")[0] == export(home_model("FCOS"))[0] == 0
    assert [path.read_text() == "theirs" for path in theirs] == [True, True, False]
    for model in (tmp_path, tmp_path / "mmdet_checkpoint.pth"):
        assert "is the model that is being exported" in export(model, "--overwrite")[1]


def test_a_convnext_student_goes_to_mmdetection_with_its_backbone(tmp_path):
    assert_mmdetection_agrees(save_convnext_model(tmp_path), tmp_path, [SHRINKING, "mmda.models.backbones.convnext"])
