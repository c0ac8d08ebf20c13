"""A few labelled target images, and `pick`, which chooses them."""

import json
import shutil

import numpy as np
import pytest
from support import NARROW_OPTIONS, REPO, adapt_arguments, assert_same_weights
from video_files import pan, write_video

from mmda import apis
from mmda.datasets.domains import read_boxes_for, read_domains
from mmda.datasets.labelled_target import joined_to_source
from mmda.errors import InputError
from mmda.formats import ImageRecord, LabelSet, read_labels
from mmda.formats.writers import WRITERS
from mmda.inference.picking import choose

MODEL = REPO / "tests/stored/v1/model.pth"


def part_of(labels, path, count, **changes):
    coco = json.loads(labels.read_text())
    coco["images"] = coco["images"][:count]
    kept = {image["id"] for image in coco["images"]}
    coco["annotations"] = [box | changes for box in coco["annotations"] if box["image_id"] in kept]
    path.write_text(json.dumps(coco))
    return path


def domains(scenes, labelled, val=None, **data):
    data |= {
        "source": {"train": {"labels": str(scenes / "clear.json"), "images": str(scenes / "clear")}},
        "target": {"train": {"images": str(scenes / "hazy")}, "labelled": labelled, "val": val},
    }
    return read_domains(data, with_target=True)


def test_labelled_images_are_truth_and_the_others_are_still_labelled_and_learnt(mmda, scenes, tmp_path):
    few = part_of(scenes / "hazy.json", tmp_path / "few.json", 1)
    more = ["--foundation-weights", scenes / "dinov2.safetensors", "--target-labels", few]
    results = mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path / "run"), *more)
    counts = {name: own["images"] for name, own in results["data"]["train"].items()}
    assert counts == {"source": 5, "labelled_target": 1, "target": 3} and "labelled target: 1 images" in mmda.said
    labelled = json.loads((tmp_path / "run/target_labels.json").read_text())["images"]
    assert [image["file_name"] for image in labelled] == ["0002.png", "0003.png", "0004.png"]
    mmda("train", tmp_path / "run/config.py", "--work-dir", tmp_path / "again")
    assert_same_weights(tmp_path / "run/model.pth", tmp_path / "again/model.pth")


def test_without_a_source_they_train_as_a_source_would(mmda, scenes, tmp_path):
    few = part_of(scenes / "hazy.json", tmp_path / "few.json", 2)
    common = ["--target", scenes / "hazy", "--method", "source", "--iters", 2, *NARROW_OPTIONS]
    mmda("adapt", "--target-labels", few, "--out", tmp_path / "a", *common)
    mmda("adapt", "--source", few, "--source-images", scenes / "hazy", "--out", tmp_path / "b", *common)
    assert_same_weights(tmp_path / "a/model.pth", tmp_path / "b/model.pth")
    assert "needs labels" in mmda("adapt", "--out", tmp_path / "c", *common, status=1)


def test_a_real_label_wins_over_a_given_pseudo_label(mmda, scenes, tmp_path):
    few = part_of(scenes / "hazy.json", tmp_path / "few.json", 1)
    more = ["--target-labels", few, "--pseudo-labels", scenes / "hazy.json"]
    mmda(*adapt_arguments(scenes, scenes / "hazy", tmp_path / "run"), *more)
    assert "on 3 of the 3 target images" in mmda.said


def test_an_image_without_a_label_file_is_unlabelled_and_one_with_an_empty_file_is_empty(scenes, tmp_path):
    (tmp_path / "0001.txt").write_text("1 0.5 0.5 0.25 0.5\n")
    (tmp_path / "0003.txt").write_text("")
    (tmp_path / "classes.txt").write_text("triangle\nsquare\n")
    sets = domains(scenes, {"labels": str(tmp_path)})
    first, second = sets.train["source"].images[5:]
    assert first.boxes.tolist() == [[36, 16, 60, 48]] and sets.classes[first.labels[0]] == "square"
    assert second.path.endswith("hazy/0003.png") and not len(second.boxes)
    assert [record.name for record in sets.train["target"].images] == ["0002.png", "0004.png"]


def test_frames_picked_from_a_video_leave_its_other_frames_in_the_target(mmda, scenes, tmp_path):
    write_video(tmp_path / "clip.mp4", pan(100))
    picked = mmda("pick", MODEL, tmp_path / "clip.mp4", "--count", 2, "--out", tmp_path / "pick", "--min-score", 0)
    target = {"train": {"images": str(tmp_path / "clip.mp4")}, "labelled": {"labels": str(tmp_path / "pick")}}
    sets = read_domains({"target": target}, with_target=True)
    left = [record.name for record in sets.train["target"].images]
    assert len(left) == picked["candidates"] - 2 > 0 and not set(left) & set(picked["images"])
    mmda("predict", MODEL, tmp_path / "clip.mp4", "--out", tmp_path / "found")
    read = read_boxes_for(sets, "target", str(tmp_path / "found/predictions.json"), None)
    assert [record.name for record in read.images] == left


def test_a_target_may_hold_labels_for_some_of_its_images(mmda, scenes, tmp_path):
    target = shutil.copytree(scenes / "hazy", tmp_path / "fog")
    (target / "0001.txt").write_text("0 0.5 0.5 0.25 0.5\n")
    (target / "classes.txt").write_text("disc\n")
    more = ["--target-labels", target, "--foundation-weights", scenes / "dinov2.safetensors"]
    mmda(*adapt_arguments(scenes, target, tmp_path / "run"), *more)
    assert "on 3 of the 3 target images" in mmda.said


@pytest.mark.parametrize("format", ["yolo", "voc", "labelme", "csv"])
def test_an_export_in_a_picks_folder_wins_over_its_pre_labels(format, scenes, tmp_path):
    name, *_ = apis.pick(MODEL, scenes / "hazy", tmp_path, count=2, format=format, min_score=0)["images"]
    assert "none was corrected" in domains(scenes, {"labels": str(tmp_path)}).given["labelled_target"].warnings[-1]
    box = '<box label="disc" xtl="1" ytl="2" xbr="30" ybr="40"/>'
    image = f'<image id="0" name="{name}" width="96" height="64">{box}</image>'
    (tmp_path / "export.xml").write_text(f"<annotations><version>1.1</version>{image}</annotations>")
    labelled = domains(scenes, {"labels": str(tmp_path)}).given["labelled_target"]
    assert [record.boxes.tolist() for record in labelled.images] == [[[1, 2, 30, 40]]] and not labelled.warnings


def test_a_models_scores_in_per_cent_are_refused(scenes, tmp_path):
    (tmp_path / "boxes.csv").write_text("file,class,xmin,ymin,xmax,ymax,Confidence score\n0001.png,disc,1,2,30,40,92\n")
    with pytest.raises(InputError, match="score 92 on 0001"):
        read_boxes_for(domains(scenes, None), "target", str(tmp_path / "boxes.csv"), None)


def test_boxes_for_a_photo_outside_the_target_are_refused(scenes):
    sets = domains(scenes, None)
    del sets.train["target"].images[-1]
    with pytest.raises(InputError, match="not one of the target's images"):
        read_boxes_for(sets, "target", str(scenes / "hazy.json"), None)


def test_what_cannot_be_truth_is_refused(scenes, tmp_path):
    val = {"labels": str(scenes / "hazy_val.json"), "images": str(scenes / "hazy_val")}
    with pytest.raises(InputError, match="labelled images, and the same photo is scored"):
        domains(scenes, val, val, allow_overlap=True)
    with pytest.raises(InputError, match="--pseudo-labels"):
        domains(scenes, {"labels": str(part_of(scenes / "hazy.json", tmp_path / "a.json", 2, score=0.1))})
    apis.predict(MODEL, scenes / "hazy", tmp_path / "found")
    with pytest.raises(InputError, match="--pseudo-labels"):
        domains(scenes, {"labels": str(tmp_path / "found/predictions.json")})
    coco = json.loads(part_of(scenes / "hazy.json", tmp_path / "b.json", 2, category_id=4).read_text())
    (tmp_path / "b.json").write_text(json.dumps(coco | {"categories": [*coco["categories"], {"id": 4, "name": "bus"}]}))
    with pytest.raises(InputError, match=r"has boxes of .?bus"):
        domains(scenes, {"labels": str(tmp_path / "b.json")})
    shutil.copytree(scenes / "clear", tmp_path / "set/images")
    with pytest.raises(InputError, match="--target-labels-images"):
        domains(scenes, {"labels": str(part_of(scenes / "hazy.json", tmp_path / "set/a.json", 2))})


@pytest.mark.parametrize("source, labelled, share", [(1000, 10, 1 / 3), (1000, 200, 0.5), (10, 30, 0.75)])
def test_their_share_of_the_labelled_draws(source, labelled, share):
    def images(name, count):
        return LabelSet("", ["a"], [ImageRecord(name, str(n), 9, 9, None, None, None) for n in range(count)])

    joined = joined_to_source(images("source", source), images("target", labelled)).images
    assert np.mean([record.path == "target" for record in joined]) == pytest.approx(share)


def test_picks_are_unsure_and_unlike_each_other():
    doubts, places = np.array([5, 9, 8.9, 0, 4]), np.array([[50.0], [0], [1], [60], [100]])
    assert choose(doubts, places, 3) == [1, 4, 0]
    assert sorted(choose(np.zeros(4), np.zeros((4, 1)), 9)) == [0, 1, 2, 3]


@pytest.mark.parametrize("format", WRITERS)
def test_a_pick_has_the_models_boxes_and_goes_into_target_labels(format, mmda, scenes, tmp_path):
    picked = mmda("pick", MODEL, scenes / "hazy", "--count", 2, "--out", tmp_path, "--format", format, "--min-score", 0)
    assert mmda("check", tmp_path)["ok"]
    read, detector = read_labels(tmp_path), apis.Detector(MODEL, min_score=0)
    assert len(read.images) == 2
    for record in read.images:
        found = detector(record.path)
        np.testing.assert_allclose(sorted(record.boxes.tolist()), sorted(found.boxes.tolist()), atol=1)
    left = [record.name for record in domains(scenes, {"labels": str(tmp_path)}).train["target"].images]
    assert sorted(left + picked["images"]) == [f"000{n}.png" for n in range(1, 5)]


def test_a_second_pick_leaves_the_first_alone(mmda, scenes, tmp_path):
    def pick(out, *more, status=0):
        return mmda("pick", MODEL, scenes / "hazy", "--count", 3, "--out", tmp_path / out, *more, status=status)

    first = pick("first")
    assert "--overwrite" in pick("first", status=1)
    (last,) = pick("second", "--exclude", tmp_path / "first")["images"]
    assert last not in first["images"]
    assert "labelled already" in pick("third", *(f"--exclude={tmp_path / n}" for n in ("first", "second")), status=1)
