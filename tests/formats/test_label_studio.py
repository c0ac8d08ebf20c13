"""Label Studio's JSON, on images of 200x100."""

import json

import numpy as np
import pytest
from PIL import Image

from mmda.apis import check
from mmda.errors import InputError
from mmda.formats import read_labels

BOX = {"x": 10, "y": 20, "width": 30, "height": 40}


def region(kind="rectanglelabels", label="car", **value):
    value = (value or BOX) | ({kind: [label]} if kind.endswith("labels") else {})
    return {"id": "r", "type": kind, "original_width": 200, "original_height": 100, "value": value}


def answer(label="car", **more):
    return {"result": [region(label=label)], **more}


def task(name="a.png", **parts):
    return {"id": 1, "data": {"image": f"/data/local-files/?d=images/{name}"}, **parts}


def export(folder, tasks, names=("a.png",)):
    (folder / "images").mkdir(parents=True)
    for name in names:
        Image.new("RGB", (200, 100)).save(folder / "images" / name)
    (folder / "project-1.json").write_text(json.dumps(tasks, indent=1))
    return folder


def test_which_tasks_are_labelled(folder):
    cancelled = answer("skipped", was_cancelled=True)
    tasks = [
        task("a.png", annotations=[answer("truth"), cancelled], predictions=[answer("guess")]),
        task("b.png", annotations=[{"result": []}], predictions=[answer("guess")]),
        task("c.png", annotations=[], predictions=[answer("guess")]),
        task("d.png", annotations=[cancelled], predictions=[answer("guess")]),
        task("e.png", annotations=[], predictions=[7]),
        task("f.png"),
    ]
    labels = read_labels(export(folder, tasks, [f"{name}.png" for name in "abcdef"]))
    read = {image.name[-5:]: [labels.classes[i] for i in image.labels] for image in labels.images}
    assert (labels.format, read) == ("label-studio", {"a.png": ["truth"], "b.png": []})
    assert len(labels.left_out["images with no labels"]) == 4


@pytest.mark.parametrize(
    "answers",
    [
        [answer("right", ground_truth=True, updated_at="2024-01-01"), answer(updated_at="2025-01-01")],
        [answer("right", updated_at="2025-01-01"), answer(updated_at="2024-01-01")],
        [answer(), answer("right")],
    ],
)
def test_of_several_annotations_the_ground_truth_or_the_newest_is_read(folder, answers):
    labels = read_labels(export(folder, [task(annotations=answers)]))
    assert labels.classes == ["right"]
    assert "2 sets of boxes" in labels.warnings[0]


@pytest.mark.parametrize(
    ("results", "box"),
    [
        ([region()], [20, 20, 80, 60]),
        ([region("rectangle"), region("labels"), region("choices")], [20, 20, 80, 60]),
        ([region(x=50, y=20, width=30, height=40, rotation=90)], [60, 20, 100, 80]),  # 60x40, about (100, 20)
        ([region("polygonlabels", points=[[10, 20], [40, 30], [20, 60]])], [20, 20, 80, 60]),
        ([region("ellipselabels", x=50, y=50, radiusX=20, radiusY=10, rotation=90)], [90, 10, 110, 90]),
        ([region("keypointlabels", x=1, y=1), region(), {"type": "relation", "labels": []}], [20, 20, 80, 60]),
    ],
)
def test_shapes(folder, results, box):
    labels = read_labels(export(folder, [task(annotations=[{"result": results}])]))
    np.testing.assert_allclose(labels.images[0].boxes, [box])
    assert labels.classes == ["car"]


@pytest.mark.parametrize(
    "data",
    [
        {"image": "/data/upload/3/8f2a1c3d-a%20b.png"},
        {"image": "http://localhost:8080/data/local-files/?d=home/me/images/a%20b.png"},
        {"image": "https://example.com/set/a%20b.png?signature=x.y"},
        {"img": "s3://bucket/a b.png", "note": "rainy", "number": 3},
        {"image": "a b.png"},
    ],
)
def test_addresses_find_their_image(folder, data):
    labels = read_labels(export(folder, [{"data": data, "annotations": [answer()]}], ["a b.png", "b.png"]))
    assert [image.name for image in labels.images] == ["a b.png"]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (region("rectangle"), "needs one label"),
        *((region(kind), "only rectangles") for kind in ("brushlabels", "labels", "RectangleLabels")),
        (region(x=1, y="high", width=1, height=1), "y must be a number"),
        (region() | {"original_width": 300}, "300x100"),
    ],
)
def test_errors_name_their_task(folder, result, message):
    with pytest.raises(InputError, match=rf"project-1\.json:2: .*{message}"):
        read_labels(export(folder, [task(annotations=[{"result": [result]}])]))


def test_the_short_export_is_not_taken_for_unlabelled_images(folder):
    tasks = [{"image": "/data/upload/1/a.png", "label": [BOX | {"rectanglelabels": ["car"]}]}]
    assert not check(export(folder, tasks))["ok"]
