"""One rule pairs labels with images, and only real splits are splits."""

import os
from pathlib import Path

import pytest
from formats.label_trees import CAR, CVAT_CAR, coco, cvat, one_car, tree, voc
from formats.label_trees import YOLO_CAR as YOLO
from mmengine.config import Config

from mmda.apis import check
from mmda.errors import InputError
from mmda.formats import read_labels

NAMES = "names: [car]\n"


def boxes(root, path="", **options):
    """{image path: its number of boxes}."""
    return {os.path.relpath(i.path, root): len(i.boxes) for i in read_labels(root / path, **options).images}


def splits(root):
    return {name: part["images"] for name, part in check(root, decode=False)["splits"].items()}


@pytest.mark.parametrize("names", ["image label", "Images Labels", "photos boxes", "rgb labels", "bilder etiketten"])
@pytest.mark.parametrize("layout", ["{role}/{split}", "{split}/{role}", "{split}_{role}"])
def test_the_same_with_and_without_a_config(folder, names, layout):
    def place(role, split):
        return layout.format(role=names.split()[role], split=split)

    for split, label in (("train", "a"), ("val", "b")):
        tree(folder, {f"{place(0, split)}/{name}.jpg": None for name in "ab"})
        tree(folder, {f"{place(1, split)}/{label}.txt": YOLO})
    expected = {f"{place(0, 'val')}/a.jpg": 0, f"{place(0, 'val')}/b.jpg": 1}
    assert boxes(folder, split="val") == expected
    tree(folder, {"data.yaml": f"{NAMES}train: {place(0, 'train')}\nval: {place(0, 'val')}"})
    assert boxes(folder, split="val") == boxes(folder, "data.yaml", split="val") == expected


# Each image's number of boxes, then the label files.
PAIRS = {
    "background folder": ({"images/dogs/1.jpg": 1, "images/none/1.jpg": 0, "images/2.jpg": 0}, ["labels/dogs/1.txt"]),
    "flat labels": ({"images/x/1.jpg": 1, "images/y/2.jpg": 1}, ["labels/1.txt", "labels/2.txt"]),
    "flat images": ({"images/1.jpg": 1, "images/2.jpg": 1}, ["labels/x/1.txt", "labels/y/2.txt"]),
    "suffix kept": ({"images/b.jpg": 1, "images/b.png": 0}, ["labels/b.jpg.txt"]),
    "double suffix": ({"images/b.jpg": 0, "images/b.jpg.jpg": 1}, ["labels/b.jpg.txt"]),
    "dots": ({"images/a.1.jpg": 1, "images/a.jpg": 0}, ["labels/a.1.txt"]),
    "any case": ({"images/A.JPG": 1}, ["LABELS/a.TXT"]),
    "own case first": ({"images/A.jpg": 1, "images/a.jpg": 0}, ["labels/A.txt"]),
    "percent-encoded": ({"images/é b.jpg": 1}, ["labels/%C3%A9%20b.txt"]),
    "own spelling first": ({"images/a b.jpg": 1, "images/a%20b.jpg": 0}, ["labels/a b.txt"]),
    "an old copy": ({"images/a.jpg": 1}, ["labels/a.txt", "labels_old/a.txt"]),
}


@pytest.mark.parametrize("case", PAIRS)
@pytest.mark.parametrize("config", [{}, {"data.yaml": NAMES + "train: images"}], ids=["bare", "configured"])
def test_a_label_finds_its_image(folder, case, config):
    expected, labels = PAIRS[case]
    assert boxes(tree(folder, dict.fromkeys(expected) | dict.fromkeys(labels, YOLO) | config)) == expected


@pytest.mark.parametrize("config", [{}, {"data.yaml": NAMES + "train: ."}], ids=["bare", "configured"])
def test_one_label_file_for_two_images_is_refused(folder, config):
    with pytest.raises(InputError, match=r"any of: a\.jpg, a\.png"):
        read_labels(tree(folder, {"a.jpg": None, "a.png": None, "a.txt": YOLO} | config))


@pytest.mark.parametrize("line", ["D:\\w\\images\\a.jpg", "./images/a.jpg", "../images/a.jpg", "/drive/pics/a.jpg"])
def test_an_image_list_in_a_subfolder(folder, line):
    files = {"images/a.jpg": None, "images/b.jpg": None, "labels/a.txt": YOLO, "labels/b.txt": YOLO}
    tree(folder, files | {"lists/t.txt": line, "data.yaml": NAMES + "train: lists/t.txt"})
    assert boxes(folder) == boxes(folder, "data.yaml") == {"images/a.jpg": 1}


def test_a_config_searches_its_own_set_only(folder):
    tree(folder, {"one/pics/a.jpg": None, "one/marks/a.txt": YOLO, "one/more/b.jpg": None})
    tree(folder, {"two/images/b.jpg": None, "two/labels/b.txt": YOLO})
    tree(folder, {"d.yaml": NAMES + "path: one\ntrain: pics\ntest: more"})
    assert boxes(folder, "d.yaml", split="train") == {"one/pics/a.jpg": 1}
    assert boxes(folder, "d.yaml", split="test") == {"one/more/b.jpg": 0}


@pytest.mark.parametrize("more", ["", "train: images"])
def test_a_config_with_only_the_number_of_classes(folder, more):
    tree(folder, {"images/a.jpg": None, "labels/a.txt": YOLO, "data.yaml": f"nc: 2\n{more}"})
    assert read_labels(folder).classes == read_labels(folder / "data.yaml").classes == ["0", "1"]


@pytest.mark.parametrize("format", ["coco", "voc", "yolo", "labelme", "cvat", "csv"])
def test_a_place_is_no_split(folder, format):
    for place in ("downtown", "highway", "train_station"):
        tree(folder / place, {"a.jpg": None} | one_car(format))
    assert list(boxes(folder, default_split="train").values()) == [1, 1, 1]


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ("bus car train", {}),
        ("test_track train_station town", {}),
        ("city_train city_test misc", {"train": 1, "test": 1, "other": 1}),
        ("train_day val_night misc", {"train": 1, "val": 1, "other": 1}),
        ("train test_night misc", {"train": 1, "test": 1, "other": 1}),
        ("train/test_track val/train_station", {"train": 1, "val": 1}),
        ("train/bus train/train val/bus val/train", {"train": 2, "val": 2}),
    ],
)
def test_which_folders_are_splits(folder, places, expected):
    for place in places.split():
        tree(folder / place, {"a.jpg": None} | one_car("voc"))
    assert splits(folder) == expected


def test_a_cvat_projects_subsets_are_splits(folder):
    labels = cvat({'name="a.jpg" subset="Train"': CVAT_CAR, 'name="a.jpg" subset="Validation"': ""})
    tree(folder, {"images/Train/a.jpg": None, "images/Validation/a.jpg": None, "annotations.xml": labels})
    assert boxes(folder, split="train") == {"images/Train/a.jpg": 1}
    assert boxes(folder, split="val") == {"images/Validation/a.jpg": 0}


@pytest.mark.parametrize("tags", [[], [{"image_id": 1, "category_id": 1}], [{"image_id": 1, "bbox": []}]])
def test_a_file_of_tags_is_no_split(folder, tags):
    tree(folder, {"images/train/a.jpg": None, "annotations/instances_train.json": one_car("coco")["l.json"]})
    assert splits(tree(folder, {"annotations/labels_train.json": coco([]) | {"annotations": tags}})) == {"train": 1}


def test_a_list_for_one_class_is_no_split(folder):
    tree(folder, {"JPEGImages/a.jpg": None, "Annotations/a.xml": voc([CAR])})
    tree(folder / "ImageSets/Main", {"train.txt": "a", "bus_train.txt": "", "car.txt": "\n", "train_val.txt": "a -1"})
    assert splits(folder) == {"train": 1}


@pytest.mark.parametrize("lists", [{}, {"trainval10k.txt": "1", "trainval50k.txt": "1\n2", "trainval200k.txt": "2\n3"}])
def test_sim10k_with_our_config(folder, lists):
    source = Config.fromfile(Path(__file__).parents[2] / "configs/_base_/datasets/sim10k2cityscapes.py").data.source
    root = tree(folder / source.train.labels, {"JPEGImages/1.jpg": None, "Annotations/1.xml": voc([CAR])})
    tree(root / "ImageSets/Main", lists)
    assert boxes(root, format=source.format, split=source.train.split, default_split="train") == {"JPEGImages/1.jpg": 1}
