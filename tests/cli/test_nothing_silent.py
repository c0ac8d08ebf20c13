"""Input that must be used whole, or refused by name."""

import gc
import json
import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from support import adapt_arguments, assert_same_weights, run, weights
from tiny_run import UNTRAINED, tiny_config

from mmda import apis
from mmda.cli.main import _parser
from mmda.cli.options import named_sets
from mmda.datasets.domains import read_domains
from mmda.demo.scenes import write_set
from mmda.formats import load_image
from mmda.models import DomainAdaptiveFasterRCNN
from mmda.pipeline.driver import run_early_phases, train

QUICK = ["--method", "da", "--no-baseline", "--iters", 1]


@pytest.fixture(scope="module")
def model(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train(tiny_config("source", scenes, folder, train_cfg__max_iters=1))
    return folder / "model.pth"


def test_two_sources_are_both_trained_on_and_the_run_says_so(mmda, scenes, tmp_path):
    more = write_set(tmp_path / "more", 2, hazy=False, seed=9, size=(96, 64))
    target = shutil.copytree(scenes / "hazy", tmp_path / "target")
    shutil.copy(scenes / "clear/0002.png", target / "twin.png")
    (target / "notes.doc").write_text("not an image")
    second = ["--source", more, "--source-images", tmp_path / "more"]
    data = mmda(*adapt_arguments(scenes, target, tmp_path / "run"), *second, *QUICK)["data"]
    assert data["train"]["source"]["images"] == 7 and data["target_photos_in_source"] == 1
    for part in ("Device: ", "source: 7 images", "notes.doc", "1 of the 5 target photos are also in the source"):
        assert part in mmda.said


@pytest.mark.parametrize(
    ("line", "folders"),
    [
        ("--source a --source-images x --source b --source-images y", ["x", "y"]),
        ("--source a --source b --source-images x --source-images y", ["x", "y"]),
        ("--source-images x --source a --source-images y --source b", ["x", "y"]),
        ("--source a --source-images x --source b --source-val-images y", ["x", None]),
        ("--source a --source b --source-images y", [None, "y"]),
    ],
)
def test_reading_options_go_with_their_set(line, folders):
    sets = named_sets(_parser().parse_args(["adapt", "--out", "o", *line.split()]), "source")
    assert [(path, reading["images"]) for path, reading in sets] == list(zip("ab", folders, strict=True))


def test_a_file_option_given_twice_is_refused(mmda, capfd):
    with pytest.raises(SystemExit):
        _parser().parse_args(["adapt", "--source", "s", "--out", "o", "--init", "a", "--init", "b"])
    assert "--init can be given only once" in capfd.readouterr().err
    assert "--images is given twice" in mmda("check", "labels", "--images", "a", "--images", "b", status=1)


def test_a_thermal_image_reaches_training_and_prediction_at_full_contrast(model, scenes, tmp_path):
    grey = np.asarray(Image.open(scenes / "clear/0001.png").convert("L"), float)
    (tmp_path / "thermal").mkdir()
    Image.fromarray(np.interp(grey, (grey.min(), grey.max()), (29315, 31015)).astype(np.uint16)).save(
        path := tmp_path / "thermal/frame.png"
    )
    cfg = tiny_config("da", scenes, tmp_path, data__target__train__images=str(path.parent))
    runner = run_early_phases(cfg, read_domains(cfg.data, with_target=True)).runner(None)
    seen = next(iter(runner.train_loop.dataloader))["target"].images
    assert (seen.min(), seen.max()) == (0, 255)
    detector = apis.Detector(model, min_score=0)
    np.testing.assert_array_equal(detector(path).boxes, detector(load_image(path)).boxes)


def test_drawn_pictures_are_not_photos_but_a_users_drawn_folder_is(mmda, model, scenes, tmp_path):
    photos = shutil.copytree(scenes / "hazy", tmp_path / "photos")
    shutil.copytree(scenes / "hazy_val", photos / "drawn")
    for more in ([], ["--overwrite"]):
        assert mmda("predict", model, photos, "--out", photos, "--draw", *more)["images"] == 7
    assert mmda(*adapt_arguments(scenes, photos, tmp_path / "run"), *QUICK)["data"]["train"]["target"]["images"] == 7


@pytest.mark.parametrize("name", ["report.html", "run.json", "evidence.json", "results.json", "target_labels.json"])
def test_someone_elses_file_in_the_runs_folder_is_refused(name, mmda, scenes, tmp_path):
    (tmp_path / name).write_text('{"mine": 1}')
    for more in ([], ["--resume"]):
        assert name in mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path), *more, status=1)
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_a_report_replaces_only_a_report(mmda, model, tmp_path):
    (tmp_path / "index.html").write_text("<!doctype html><title>my site</title>")
    assert "did not write it" in mmda("report", model.parent, "--out", tmp_path / "index.html", status=1)
    assert "my site" in (tmp_path / "index.html").read_text()
    for _ in range(2):
        assert len(mmda("report", model.parent, model.parent.joinpath("results.json"), "--out", tmp_path)["files"]) == 3


def test_one_damaged_block_in_a_model_is_found(mmda, model, scenes, tmp_path):
    data = bytearray(model.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 512] = b"\xff" * 512
    (tmp_path / "model.pth").write_bytes(data)
    assert "is damaged" in mmda("predict", tmp_path / "model.pth", scenes / "hazy", "--out", tmp_path, status=1)


def test_a_model_that_detects_nothing_says_so(mmda, model, scenes, tmp_path):
    found = mmda("predict", model, scenes / "hazy", "--out", tmp_path, "--min-score", 1)
    assert found["boxes"] == 0 and "detects nothing" in found["warnings"][0]
    blind = tiny_config("source", scenes, tmp_path / "run", model__test_cfg__rcnn__score_thr=0.999)
    assert "detects nothing" in train(blind)["warnings"][0]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_preset_without_a_gpu_says_so_at_the_start(scenes, tmp_path, capfd):
    cfg = apis.load_config("mmda::_base_/presets/fpn/source.py", {"work_dir": str(tmp_path), **UNTRAINED})
    cfg.data = tiny_config(scenes=scenes).data
    run_early_phases(cfg, read_domains(cfg.data, with_target=False))
    said = capfd.readouterr().err
    assert said.startswith("Device: CPU") and "no usable GPU" in said


def pseudo_labels(form, scores, folder):
    """On the first hazy image alone: a box with each score."""
    folder.mkdir()
    if form == "yolo":
        (folder / "classes.txt").write_text("disc\nsquare\ntriangle\n")
        rows = [f"0 {(10 + 20 * n) / 96} {20 / 64} {10 / 96} {10 / 64} {score}\n" for n, score in enumerate(scores)]
        (folder / "0001.txt").write_text("".join(rows))
        return folder
    boxes = [
        {"id": n, "image_id": 1, "category_id": 1, "bbox": [5 + 20 * n, 15, 10, 10], "score": score}
        for n, score in enumerate(scores)
    ]
    image = {"id": 1, "file_name": "0001.png", "width": 96, "height": 64}
    coco = {"images": [image], "annotations": boxes, "categories": [{"id": 1, "name": "disc"}]}
    (folder / "boxes.json").write_text(json.dumps(coco))
    return folder if form == "folder" else folder / "boxes.json"


@pytest.mark.parametrize("form", ["file", "folder", "yolo"])
def test_one_score_rule_for_pseudo_labels_in_any_form(form, mmda, scenes, tmp_path):
    arguments = [*adapt_arguments(scenes, scenes / "hazy", tmp_path / "run"), "--iters", 1, "--pseudo-labels"]
    assert "None of the 2 boxes" in mmda(*arguments, pseudo_labels(form, [0.001] * 2, tmp_path / "low"), status=1)
    target = mmda(*arguments, pseudo_labels(form, [0.9, 0.3, 0.001], tmp_path / "mixed"))["data"]["train"]["target"]
    assert target["images"] == 1 and target["boxes"]["disc"] == 1
    assert "1 regions to ignore, 1 boxes dropped" in mmda.said


def test_chosen_classes_apply_to_pseudo_labels(mmda, scenes, tmp_path):
    (tmp_path / "other.json").write_text((scenes / "hazy.json").read_text().replace('"square"', '"lamp"'))
    chosen = ["--iters", 1, "--classes", "disc", "square", "--pseudo-labels", tmp_path / "other.json"]
    boxes = mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path / "run"), *chosen)["data"]["train"]["target"][
        "boxes"
    ]
    assert boxes["disc"] and not boxes["square"]


def test_real_labels_win_over_the_labellers(scenes, tmp_path):
    oracle = {"data__target__train": {"labels": "hazy.json", "images": "hazy", "oracle": True}}
    cfg = tiny_config("fused", scenes, tmp_path, train_cfg__max_iters=1, **oracle)
    runner = run_early_phases(cfg, read_domains(cfg.data, with_target=True)).runner(None)
    batch = next(iter(runner.train_loop.dataloader))
    assert batch["target"].truth is not None and batch["target"].pseudo is None
    assert "pseudo_labels" not in runner.train_loop.step(iter([batch]))
    assert not (tmp_path / "labeller").exists()


def test_a_scored_photo_saved_in_another_format_is_refused(mmda, scenes, tmp_path):
    target = shutil.copytree(scenes / "hazy", tmp_path / "target")
    Image.open(scenes / "hazy_val/0002.png").save(target / "again.bmp")
    val = ["--target-val", scenes / "hazy_val.json", "--target-val-images", scenes / "hazy_val"]
    message = mmda(*adapt_arguments(scenes, target, tmp_path / "run"), *val, *QUICK, status=1)
    assert "again.bmp" in message and "0002.png" in message


def test_resuming_on_other_pixels_of_the_same_file_size_is_refused(mmda, scenes, tmp_path):
    (target := tmp_path / "target").mkdir()
    Image.open(scenes / "hazy/0001.png").save(path := target / "frame.bmp")
    arguments, before = [*adapt_arguments(scenes, target, tmp_path / "run"), *QUICK], path.stat()
    mmda(*arguments)
    Image.open(scenes / "hazy/0002.png").save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size and "frame.bmp has changed" in mmda(*arguments, "--resume", status=1)


def test_an_alias_must_match_a_class_of_some_input(mmda, scenes, tmp_path):
    arguments = [*adapt_arguments(scenes, scenes / "hazy", tmp_path / "run"), "--iters", 1, "--alias", "ring=disc"]
    assert "ring=disc matches nothing" in mmda(*arguments, *QUICK, status=1)
    (tmp_path / "rings.json").write_text((scenes / "hazy.json").read_text().replace('"disc"', '"ring"'))
    assert mmda(*arguments, "--pseudo-labels", tmp_path / "rings.json")["data"]["train"]["target"]["boxes"]["disc"]


def test_a_sliver_tiff_pages_and_empty_boxes_in_the_target_finish(mmda, scenes, tmp_path):
    (target := tmp_path / "target").mkdir()
    Image.open(scenes / "hazy/0001.png").resize((5000, 1)).save(target / "sliver.png")
    first, second = (Image.open(scenes / f"hazy/000{number}.png") for number in (2, 3))
    first.save(target / "stack.tif", save_all=True, append_images=[second])
    mmda(*adapt_arguments(scenes, target, tmp_path / "run"), "--foundation-weights", scenes / "dinov2.safetensors")
    labelled = json.loads((tmp_path / "run/target_labels.json").read_text())["images"]
    assert sorted(image["file_name"] for image in labelled) == ["sliver.png", "stack.tif", "stack.tif#2"]

    coco = json.loads((scenes / "hazy.json").read_text())
    coco["annotations"] = [box | {"bbox": []} for box in coco["annotations"]]
    (tmp_path / "empty.json").write_text(json.dumps(coco))
    listed = [*adapt_arguments(scenes, tmp_path / "empty.json", tmp_path / "listed"), *QUICK]
    assert mmda(*listed, "--target-images", scenes / "hazy")["data"]["train"]["target"]["images"] == 4


def test_the_baseline_has_none_of_the_methods_banks(model, scenes, tmp_path):
    train(tiny_config("se-center", scenes, tmp_path / "se", load_from=str(model), baseline__train=True))
    train(tiny_config("source", scenes, tmp_path / "plain", load_from=str(model)))
    assert any(".adaptor." in key for key in weights(tmp_path / "se/model.pth"))
    assert_same_weights(tmp_path / "se/source_only/model.pth", tmp_path / "plain/model.pth")


def test_a_finished_phase_is_freed(scenes, tmp_path):
    cfg = tiny_config("fused", scenes, tmp_path, train_cfg__max_iters=1)
    gc.collect()
    before = sum(type(each) is DomainAdaptiveFasterRCNN for each in gc.get_objects())
    run_early_phases(cfg, read_domains(cfg.data, with_target=True))
    assert sum(type(each) is DomainAdaptiveFasterRCNN for each in gc.get_objects()) <= before


def test_a_detector_leaves_malloc_alone_and_transformers_unimported(model, scenes):
    code = f"""
import sys
from mmda.models import allocator
allocator._set = lambda settings: sys.exit("changed malloc")
from mmda.apis import Detector
Detector({str(model)!r})({str(scenes / "clear/0001.png")!r})
print("transformers" in sys.modules)
"""
    assert run("-c", code).stdout == "False\n"
