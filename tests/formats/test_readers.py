"""What is particular to each format, and the choice of a split."""

import pickle

import pytest
from formats.label_trees import CAR, bdd_label, coco, contents, kitti, photo, voc, write

from mmda.errors import InputError
from mmda.formats import limits, read_images, read_labels

YOLO = "0 0.2 0.6 0.2 0.4\n"


@pytest.fixture
def root(folder):
    photo(folder / "a.jpg")
    return folder


def test_boxes_are_kept_clipped_or_dropped_and_counted(root):
    boxes = [[0, 0, 5, 5], [90, -5, 20, 20], [5, 5, 0, 9], [200, 5, 9, 9]]
    labels = read_labels(write(root / "x.json", coco([(0, "car", box) for box in boxes])))
    assert contents(labels) == {"a.jpg": [("car", 0, 0, 5, 5), ("car", 90, 0, 100, 15)]}
    assert labels.changes == {"clipped": 1, "dropped_empty": 1, "dropped_outside": 1}


def test_coco_ids_and_order(root):
    data = coco(
        [(0, "car", [10, 20, 20, 20]), (0, "bus", [1, 1, 2, 2])],
        classes=("all", "car", "bus", "van"),
        first_id=0,
    )
    for category in data["categories"]:
        category["supercategory"] = "all" if category["id"] else "none"
    data["categories"].reverse()
    data["annotations"][1].update(id=0, iscrowd=1.0, image_id="0")
    labels = read_labels(write(root / "x.json", data))
    assert labels.classes == ["car", "bus", "van"]
    assert contents(labels) == {"a.jpg": [CAR, ("bus", 1, 1, 3, 3, "ignored")]}


def test_voc_difficult_and_parts(root):
    part = "<part><name>wheel</name><bndbox><xmin>1</xmin></bndbox></part>"
    write(root / "a.xml", voc([(*CAR, part), ("bus", 1, 2, 3.5, 4, "<difficult>1</difficult>")]))
    assert contents(read_labels(root)) == {"a.jpg": [CAR, ("bus", 1, 2, 3.5, 4, "ignored")]}


def test_kitti_dont_care_and_names_with_spaces(root):
    write(root / "a.txt", kitti("traffic light", 1, 2, 3, 4) + kitti("DontCare", 5, 6, 7, 8))
    assert contents(read_labels(root)) == {"a.jpg": [("traffic light", 1, 2, 3, 4), (None, 5, 6, 7, 8, "ignored")]}


def test_yolo_images_without_a_label_file_are_backgrounds(root):
    photo(root / "b.jpg")
    photo(root / "test.jpg")
    write(root / "a.txt", "")
    write(root / "test.txt", YOLO)
    write(root.parent / "classes.txt", "of another set")
    labels = read_labels(root)
    assert contents(labels) == {"a.jpg": [], "b.jpg": [], "test.jpg": [("0", *CAR[1:])]}
    assert labels.changes == {"images_without_label_file": 1}


def test_another_splits_images_are_not_backgrounds(root):
    photo(root / "b.jpg")
    write(root / "labels/train/a.txt", YOLO)
    write(root / "labels/val/b.txt", YOLO)
    assert list(contents(read_labels(root, root, split="train"))) == ["a.jpg"]


def test_bdd_filter_and_ignored_regions(root):
    photo(root / "b.jpg")
    labels = [
        bdd_label(*CAR),
        bdd_label("trailer", 1, 2, 3, 4),
        bdd_label("car", 1, 2, 3, 4, crowd=True),
        {"category": "lane"},
    ]
    frames = [
        {"name": "a.jpg", "attributes": {"timeofday": "night"}, "labels": labels},
        {"name": "b.jpg", "attributes": {"timeofday": "daytime"}, "labels": None},
    ]
    path = write(root / "x.json", frames)
    night = read_labels(path, where={"timeofday": "Night"})
    assert contents(night) == {"a.jpg": [CAR, (None, 1, 2, 3, 4, "ignored"), ("car", 1, 2, 3, 4, "ignored")]}
    assert len(read_labels(path, where={"timeofday": ["night", "daytime"]}).images) == 2
    unlabelled = read_images(path, where={"timeofday": "night"})
    assert (unlabelled.classes, contents(unlabelled)) == ([], {"a.jpg": []})
    with pytest.raises(InputError, match="timeofday=day; the values are: daytime, night"):
        read_labels(path, where={"timeofday": "day"})
    with pytest.raises(InputError, match="BDD100K labels only"):
        read_labels(write(root / "y.json", coco([])), where={"timeofday": "night"})


@pytest.mark.parametrize("kind", ["folders", "image sets"])
def test_splits_are_never_mixed(tmp_path, kind):
    for split, name in (("train", "a"), ("valid", "b")):
        folder = tmp_path / (split if kind == "folders" else "Annotations")
        photo(folder / f"{name}.jpg")
        write(folder / f"{name}.xml", voc([CAR]))
        if kind == "image sets":
            write(tmp_path / f"ImageSets/Main/{split}.txt", f"{name}\n")
            write(tmp_path / f"ImageSets/Main/car_{split}.txt", f"{name}  1\n")
    with pytest.raises(InputError, match=r"several splits.*train, val(id)?$"):
        read_labels(tmp_path)
    assert list(contents(read_labels(tmp_path, default_split="val"))) == ["b.jpg"]
    assert list(contents(read_labels(tmp_path, split="train", default_split="val"))) == ["a.jpg"]
    with pytest.raises(InputError, match="no split 'test'"):
        read_labels(tmp_path, split="test")


def changed(section, **values):
    data = coco([(0, "car", [1, 2, 3, 4])])
    data[section][-1].update(values)
    return data


BAD = [
    ("x.json", changed("annotations", category_id=7), r"x\.json:21: .*category_id 7"),
    ("x.json", changed("annotations", bbox=[1, 2, 3]), r"x\.json:21: .*bbox"),
    ("x.json", changed("annotations", bbox=[0.1, 0.2, 0.3, 0.4]), "not fractions"),
    ("x.json", changed("annotations", bbox=[float("nan")] * 4), r"x\.json:21: .*bbox\[0\]"),
    ("x.json", changed("categories", id=1), r"x\.json:15: two categories have id 1"),
    ("x.json", changed("images", file_name="gone.jpg"), r"x\.json:3: image 'gone\.jpg' is not in"),
    ("x.json", changed("images", width=200), r"x\.json:3: .*200x50.*100x50"),
    ("x.json", coco([], names=["a.jpg", "a.jpg"]), "labelled twice"),
    ("x.json", '{"images": ' + "[" * 2_000_000, "nested too deeply"),  # more than the C stack holds
    ("x.json", [], "not a COCO label file"),
    ("a.xml", voc([CAR, ("car", 1, "2,5", 3, 4)]), r"a\.xml:3: <ymin> .*'2,5'"),
    ("a.xml", voc([CAR, ("car", 1, "nan", 3, 4)]), r"a\.xml:3: .*finite"),
    ("a.xml", voc([CAR])[:-3], r"a\.xml:3: is not valid XML"),
    ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "entities"),
    ("a.txt", YOLO + "\n0 20 30 10 10", r"a\.txt:3: .*pixels"),
    ("a.txt", YOLO + "0 0.1 0.1 0.1", r"a\.txt:2: .*4 fields"),
    ("a.txt", YOLO + "2 0.1 0.1 0.1 0.1", r"a\.txt:2: .*class id 2"),
    ("a.txt", kitti(*CAR) + "Car 1 2 3 4", r"a\.txt:2: .*14 numbers"),
    ("data.yaml", "names: " + "[" * 20 + "]" * 20, "levels of nesting"),
    ("data.yaml", "a: &a [x]\nnames: [" + "*a, " * 200 + "]", "aliases"),
    ("data.yaml", "names: [car]\ntrain: gone/train", "'gone/train' does not exist"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD, ids=[message for *_, message in BAD])
def test_errors_name_their_place(root, name, content, message):
    write(root / "classes.txt", "car\nbus\n")
    with pytest.raises(InputError, match=message) as caught:
        read_labels(write(root / name, content), root)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_huge_file_is_refused_unread(root):
    with (root / "x.json").open("wb") as file:
        file.truncate(limits.JSON_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2048 MB"):
        read_labels(root / "x.json")
