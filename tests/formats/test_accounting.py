"""Each file is read or named, and mmda's own output is never input."""

import json
import os

import numpy as np
import pytest
from formats.label_trees import CSV_HEADER, YOLO_CAR, coco, labelme, one_car, tree
from PIL import Image

from mmda.apis import check
from mmda.errors import InputError
from mmda.formats import Detections, read_images, read_labels, write_predictions
from mmda.report.drawing import save_drawing

FORMATS = ["coco", "voc", "yolo", "labelme", "cvat", "csv"]


def names(images):
    return [image.name for image in images.images]


def unread(images, root):
    return {os.path.relpath(file, root): reason for reason, files in images.left_out.items() for file in files}


def predict(photos, path):
    images = read_images(photos).images
    found = Detections(np.array([[1.0, 2, 3, 4]]), np.array([0.25]), np.array([0]))
    write_predictions(path, images, ["car"], [found] * len(images))


@pytest.mark.parametrize("format", FORMATS)
def test_every_file_is_read_or_named(folder, format):
    tree(folder / "train", {"a.jpg": None} | one_car(format))
    tree(folder / "val", {"b.jpg": None} | one_car(format, "b.jpg"))
    tree(folder, {"notes.md": "Hello", ".hidden.jpg": None, "logo.png": None, "train/clip.mp4": "x"})
    assert unread(read_labels(folder, split="train"), folder) == {
        **{f"val/{name}": "other splits (val)" for name in ["b.jpg", *one_car(format, "b.jpg")]},
        **dict.fromkeys(["notes.md", "train/clip.mp4"], "not an image or label file"),
        ".hidden.jpg": "hidden",
        "logo.png": "images with no labels",
    }


UNKNOWN = {
    "a.json": {"objects": [{"classTitle": "car", "points": {"exterior": [[10, 20], [30, 40]]}}]},
    "export.json": [{"image": "a.jpg", "annotations": [{"label": "car", "coordinates": {"x": 20}}]}],
    "project-1.csv": 'id,image,label\n1,/upload/1/0f3a-a.jpg,"[{""x"":10,""rectanglelabels"":[""car""]}]"\n',
    "_annotations.txt": "a.jpg 10,20,30,40,0\n",
    "labelTxt/a.txt": "10 20 30 20 30 40 10 40 car 0\n",
    "boxes.xlsx": b"PK",
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_labels_that_no_reader_takes_are_an_error(folder, name):
    report = check(tree(folder, {"a.jpg": None, name: UNKNOWN[name]}))
    assert [(p["severity"], p["file"]) for p in report["problems"]] == [("error", str(folder / name))]
    assert check(folder, format="images")["ok"]


def test_other_files_beside_photos_are_no_labels(folder):
    files = {"a.json": {"title": "a.jpg", "region": "EU", "year": 2020}, "a.txt": "a photo of a car"}
    assert check(tree(folder, files | {"a.jpg": None, "gps.csv": "file,lat,lon,alt,yaw\na.jpg,1,2,3,4\n"}))["ok"]


@pytest.mark.parametrize("format", ["yolo", "voc"])
@pytest.mark.parametrize("other", ["labelme", "cvat", "csv"])
def test_an_images_only_labels_must_not_go_unread(folder, format, other):
    tree(folder, {"a.jpg": None, "b.jpg": None} | one_car(format) | one_car(other, "b.jpg"))
    with pytest.raises(InputError, match=r"was not read, while b\.jpg has no boxes"):
        read_labels(folder)
    assert set(one_car(other, "b.jpg")) <= set(unread(read_labels(folder, format=format), folder))


@pytest.mark.parametrize("original", [{"b.json": labelme([], "b.jpg")}, {"l.csv": CSV_HEADER + "b.jpg,,,,,\n"}])
def test_the_originals_of_converted_labels_may_stay(folder, original):
    assert check(tree(folder, {"a.jpg": None, "b.jpg": None, "a.txt": YOLO_CAR} | original))["ok"]


@pytest.mark.parametrize("format", ["voc", "coco"])
def test_a_config_does_not_hide_labels_in_another_format(folder, format):
    tree(folder, {"data.yaml": "names: [car]\ntrain: images", "images/a.jpg": None} | one_car(format))
    with pytest.raises(InputError, match=f"it is {format} and the set is read as yolo"):
        read_labels(folder / "data.yaml")


@pytest.mark.parametrize("out", [".", "out"])
@pytest.mark.parametrize("marked", [True, False])
def test_drawn_pictures_are_left_out_and_a_users_are_read(folder, out, marked):
    tree(folder, {"a.jpg": None, "drawn/mine.jpg": None, "art/drawn/b.png.jpg": None})
    before = names(read_images(folder))
    predict(folder, folder / out / "predictions.json")
    drawn = os.path.normpath(f"{out}/drawn/a.jpg.jpg")
    save_drawing(Image.new("RGB", (100, 50)), folder / drawn) if marked else tree(folder, {drawn: None})
    images = read_images(folder)
    assert names(images) == before == ["a.jpg", "art/drawn/b.png.jpg", "drawn/mine.jpg"]
    assert unread(images, folder)[drawn] == "drawn by mmda"
    assert (check(folder)["format"], check(folder)["images"], check(folder)["ok"]) == ("images", 3, True)


def test_a_drawing_is_no_yolo_background(folder):
    tree(folder, {"a.jpg": None, "a.txt": YOLO_CAR})
    check(folder, draw=folder)
    labels = read_labels(folder)
    assert (names(labels), unread(labels, folder)) == (["a.jpg"], {"a_boxes.jpg": "drawn by mmda"})


@pytest.mark.parametrize("out", [".", "run"])
@pytest.mark.parametrize("format", [None, *FORMATS])
def test_a_runs_files_are_left_out(folder, format, out):
    tree(folder, {"a.jpg": None} | (one_car(format) if format else {}))
    predict(folder, folder / out / "target_labels.json")
    run = {
        "run.json": {"model": {"type": "X", "bbox_head": 1}, "images": {"target": {"a.jpg": "0"}}}
        | dict.fromkeys(("train_dataloader", "seed", "ranks"), 1),
        "evidence.json": {"format_version": 1, "gallery": [{"name": "a.jpg", "boxes": [[1, 2, 3, 4]]}]},
        "20260101_120000/vis_data/scalars.json": json.dumps({"loss_bbox": 0.5}),
    }
    tree(folder / out, run)
    report = check(folder)
    assert (report["ok"], report["format"], report["images"]) == (True, format or "images", 1)
    assert len(report["left_out"]["written by mmda"]) == 4


def test_predictions_are_labels_when_named_or_renamed(folder):
    predict(tree(folder, {"a.jpg": None}), folder / "out/predictions.json")
    assert read_labels(folder / "out", folder, partial=True).images[0].scores.tolist() == [0.25]
    (folder / "out/predictions.json").rename(folder / "checked.json")
    assert check(folder)["boxes"] == {"car": 1}


def test_each_page_and_heic_are_images(folder):
    from pillow_heif import from_pillow

    folder.mkdir()
    Image.new("L", (100, 50)).save(folder / "s.tif", save_all=True, append_images=[Image.new("L", (30, 20))])
    from_pillow(Image.new("RGB", (100, 50))).save(folder / "a.HEIC")
    images = read_images(folder)
    assert [(i.name, i.width) for i in images.images] == [("a.HEIC", 100), ("s.tif", 100), ("s.tif#2", 30)]
    assert not images.left_out
    tree(folder, {"l.csv": CSV_HEADER + "a.heic,car,1,2,3,4\ns.tif#2,car,1,2,3,4\n"})
    assert names(read_labels(folder)) == ["a.HEIC", "s.tif#2"]
    assert read_labels(tree(folder, one_car("csv", "s.tif#1"))).images[0].width == 100
    with pytest.raises(InputError, match="has 2 pages, and the labels do not say which"):
        read_labels(tree(folder, one_car("csv", "s.tif")))


def test_a_targets_boxes_are_not_looked_at(folder):
    tree(folder, {"a.jpg": None, "l.json": coco([(0, "car", [])])})
    assert names(read_images(folder / "l.json")) == ["a.jpg"]
