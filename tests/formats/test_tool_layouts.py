"""One picture with one car, as each tool saves it, must always read the same."""

import pytest
from formats.label_trees import (
    CAR,
    CSV_HEADER,
    CVAT_CAR,
    bdd_label,
    coco,
    contents,
    cvat,
    kitti,
    labelme,
    photo,
    voc,
    write,
)

from mmda.errors import InputError
from mmda.formats import read_labels

COCO = coco([(0, "car", [10, 20, 20, 20])])
VOC, KITTI, YOLO = voc([CAR]), kitti(*CAR), "1 0.2 0.6 0.2 0.4\n"
NAMES, YAML = "bus\ncar\n", "names: [bus, car]\n"
TRIANGLE = [[10, 20], [30, 25], [15, 40]]
BDD = [{"name": "a.jpg", "attributes": {"timeofday": "night"}, "labels": [bdd_label(*CAR)]}]


def coco_naming(name):
    return coco([(0, "car", [10, 20, 20, 20])], names=[name])


# The image, then the other files. The first of those can also be read on its own.
LAYOUTS = {
    "coco official": (
        "val2017/a.jpg",
        {"annotations/instances_val2017.json": COCO, "annotations/captions_val2017.json": COCO},
    ),
    "coco cvat": ("images/default/a.jpg", {"annotations/instances_default.json": COCO}),
    "coco roboflow": ("valid/a.jpg", {"valid/_annotations.coco.json": COCO, "README.roboflow.txt": "Hello"}),
    "coco fiftyone": ("data/a.jpg", {"labels.json": COCO}),
    "coco label-studio": ("images/a.jpg", {"result.json": coco_naming("..\\..\\media\\upload\\4\\a.jpg")}),
    "coco other-computer": ("images/a.JPG", {"x.json": coco_naming("/home/someone/photos/A.jpg")}),
    "coco named-folders": ("town/val/a.jpg", {"town_val.json": COCO}),
    "voc official": ("VOC2012/JPEGImages/a.jpg", {"VOC2012/Annotations/a.xml": VOC}),
    "voc labelimg": ("a.jpg", {"a.XML": voc([CAR], size=(0, 0), filename="old name.png")}),
    "voc cvat": (
        "JPEGImages/x/a.jpg",
        {"Annotations/x/a.xml": VOC, "ImageSets/Main/default.txt": "x/a\n", "labelmap.txt": "car:0,0,0::\n"},
    ),
    "voc label-studio": ("images/a.jpg", {"Annotations/a.xml": VOC}),
    "voc fiftyone": ("data/a.jpg", {"labels/a.xml": VOC}),
    "voc subfolder": ("a.jpg", {"boxes/a.xml": VOC}),
    "voc renamed": ("a.jpg", {"labels/0001.xml": VOC}),
    "yolo ultralytics": (
        "images/val/a.jpg",
        {
            "set.yaml": "path: ../datasets/x\nval: images/val\ntest:\nnames:\n  1: car\n  0: no\n",
            "labels/val/a.txt": YOLO,
        },
    ),
    "yolo roboflow": (
        "valid/images/a.jpg",
        {
            "data.yaml": YAML + "val: Project-4/valid/images\ntest: ../test/images\n",
            "valid/labels/a.txt": YOLO.strip(),
        },
    ),
    "yolo windows": (
        "images/val/a.jpg",
        {"data.yaml": YAML + "val: C:\\Sets\\Images\\Val\n", "labels/val/a.txt": YOLO},
    ),
    "yolo cvat": (
        "images/Train/a.jpg",
        {
            "data.yaml": YAML + "path: .\nTrain: Train.txt\n",
            "Train.txt": "data/images/Train/a.jpg\n",
            "labels/Train/a.txt": YOLO,
        },
    ),
    "yolo darknet": (
        "obj_train_data/a.jpg",
        {
            "obj.data": "train = data/train.txt\nnames = data/obj.names\n",
            "obj.names": NAMES,
            "train.txt": "data/obj_train_data/a.jpg",
            "obj_train_data/a.txt": YOLO,
        },
    ),
    "yolo labelimg": ("a.jpg", {"a.txt": YOLO, "classes.txt": NAMES}),
    "yolo label-studio": (
        "images/a.jpg",
        {"labels/a.txt": YOLO, "classes.txt": NAMES, "notes.json": {"categories": []}},
    ),
    "yolo fiftyone": (
        "data/a.jpg",
        {"obj.names": NAMES, "data/a.txt": "1 0.2 0.6 0.2 0.4 0.97", "images.txt": "data/a.jpg"},
    ),
    "yolo polygon": ("a.jpg", {"a.txt": "1 0.1 0.5 0.3 0.4 0.2 0.8", "classes.txt": NAMES}),
    "yolo pose": (
        "images/a.jpg",
        {"labels/a.txt": "1 0.2 0.6 0.2 0.4 0.9 0.9", "data.yaml": YAML + "kpt_shape: [1, 2]"},
    ),
    "kitti official": (
        "training/image_2/a.png",
        {"training/label_2/a.txt": KITTI, "training/calib/a.txt": "P0:" + " 1.0" * 12},
    ),
    "kitti fiftyone": ("data/a.jpg", {"labels/a.txt": KITTI.replace("\n", " 0.9\n")}),
    "bdd100k det_20": (
        "images/100k/val/a.jpg",
        {"labels/det_20/det_val.json": BDD, "labels/lane/polygons/lane_val.json": BDD},
    ),
    "labelme beside": ("a.jpg", {"a.json": labelme([("car", "rectangle", [[30, 40], [10, 20]])])}),
    "labelme apart": ("shots/a.jpg", {"marks/a.json": labelme([("car", "polygon", TRIANGLE)], "..\\shots\\a.jpg")}),
    "cvat task": ("images/x/a.jpg", {"annotations.xml": cvat({'name="x/a.jpg"': CVAT_CAR})}),
    "cvat project": ("images/Train/a.jpg", {"annotations.xml": cvat({'name="a.jpg" subset="Train"': CVAT_CAR})}),
    "cvat video": ("images/frame_000000.PNG", {"annotations.xml": cvat({'name="frame_000000"': CVAT_CAR})}),
    "csv roboflow": ("train/a.jpg", {"train/_annotations.csv": CSV_HEADER + "a.jpg,car,10,20,30,40\n"}),
    "csv retinanet": ("images/test/a.jpg", {"annotations/test_labels.csv": "a.jpg,10,20,30,40,car\n"}),
    "visdrone official": ("DET-val/images/a.jpg", {"DET-val/annotations/a.txt": "10,20,20,20,1,4,0,0,\n"}),
    "bdd100k fiftyone": ("data/a.jpg", {"labels.json": BDD}),
    "bdd100k scalabel": ("a.jpg", {"export.json": {"frames": BDD, "config": {}}}),
    "bdd100k first-release": (
        "images/100k/val/a.jpg",
        {"labels/100k/val/a.json": {"name": "a", "frames": [{"timestamp": 1, "objects": [bdd_label(*CAR)]}]}},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saved_on", ["linux", "windows"])
def test_layout(tmp_path_factory, layout, saved_on):
    root = tmp_path_factory.mktemp("set") / "my set"
    image, files = LAYOUTS[layout]
    photo(root / image)
    for name, content in files.items():
        path = write(root / name, content)
        write(path.with_name(f"._{path.name}"), b"\0\5\x16\7")
        if saved_on == "windows":
            write(path, "\ufeff" + path.read_text().replace("\n", " \r\n") + "\r\n\r\n")
    for path in [root] if layout == "yolo fiftyone" else [root, root / next(iter(files))]:
        labels = read_labels(path)
        assert labels.format == layout.split()[0]
        assert list(contents(labels).values()) == [[CAR]]
        assert (root / image).samefile(labels.images[0].path)
        assert not labels.changes


@pytest.mark.parametrize("layout", ["coco official", "voc official", "yolo roboflow", "bdd100k det_20"])
def test_a_named_image_folder_wins(tmp_path, layout):
    image, files = LAYOUTS[layout]
    photo(tmp_path / "set" / image)
    twin = photo(tmp_path / "fog/deep/a.jpg")
    for name, content in files.items():
        write(tmp_path / "set" / name, content)
    assert [image.path for image in read_labels(tmp_path / "set", tmp_path / "fog").images] == [str(twin)]


@pytest.mark.parametrize(
    "line",
    [
        "1,0.2,0.6,0.2,0.4",
        "1, 0.2, 0.6, 0.2, 0.4",
        "1;0,2;0,6;0,2;0,4",
        "1 0,2 0,6 0,2 0,4",
        "1.0\t2e-1\t.6\t.2\t.4",
    ],
)
def test_separators_and_decimal_commas(tmp_path, line):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "classes.txt", NAMES)
    write(tmp_path / "a.txt", line)
    assert contents(read_labels(tmp_path)) == {"a.jpg": [CAR]}


def test_two_formats_need_a_choice(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", VOC)
    write(tmp_path / "a.txt", KITTI)
    with pytest.raises(InputError, match=r"voc, kitti.*--format"):
        read_labels(tmp_path)
    assert read_labels(tmp_path, format="kitti").format == "kitti"


def test_an_image_of_another_folder_never_stands_in(tmp_path):
    photo(tmp_path / "night/a.jpg")
    photo(tmp_path / "dusk/a.jpg")
    with pytest.raises(InputError, match=r"'day/a\.jpg' is not in"):
        read_labels(write(tmp_path / "x.json", coco_naming("day/a.jpg")), tmp_path)
    with pytest.raises(InputError, match=r"any of: dusk/a\.jpg, night/a\.jpg"):
        read_labels(write(tmp_path / "x.json", COCO), tmp_path)


@pytest.mark.parametrize("images", [None, "JPEGImages"])
def test_one_name_in_nested_folders(tmp_path, images):
    for name, box in (("a", CAR), ("x/a", ("car", 1, 2, 3, 4))):
        photo(tmp_path / f"JPEGImages/{name}.jpg")
        write(tmp_path / f"Annotations/{name}.xml", voc([box]))
    labels = read_labels(tmp_path, images and tmp_path / images)
    assert contents(labels) == {"a.jpg": [CAR], "x/a.jpg": [("car", 1, 2, 3, 4)]}
