"""The box that each kind of shape, row or column gives, and its score."""

import numpy as np
import pytest
from formats.label_trees import (
    CAR,
    CSV_HEADER,
    CVAT_CAR,
    YOLO_CAR,
    bdd_label,
    coco,
    contents,
    cvat,
    kitti,
    labelme,
    tree,
    voc,
)
from pycocotools import mask as masks

from mmda.errors import InputError
from mmda.formats import read_labels

YOLO = YOLO_CAR.strip()


def read(folder, name, content, **options):
    return read_labels(tree(folder, {"a.jpg": None, "classes.txt": "car", name: content}), **options)


def annotated(*annotations):
    return "l.json", coco([]) | {"annotations": [{"image_id": 1, "category_id": 1} | own for own in annotations]}


def shapes(text):
    return "annotations.xml", cvat({'name="a.jpg"': text})


def run_lengths():
    mask = np.zeros((50, 100), np.uint8, order="F")
    mask[20:40, 10:30] = 1
    return {"size": [50, 100], "counts": masks.encode(mask)["counts"].decode()}


CARS = {
    "coco turned": annotated({"bbox": [10, 20, 20, 20], "attributes": {"rotation": "90"}}),
    "coco polygon": annotated({"segmentation": [[10, 20, 30, 25, 15, 40]]}),
    "coco runs": annotated({"bbox": [], "segmentation": run_lengths()}),
    "coco long start": ("l.json", {"info": "x" * 70_000} | annotated({"bbox": [10, 20, 20, 20]})[1]),
    "labelme circle": ("a.json", labelme([("car", "circle", [[20, 30], [26, 38]])])),
    "labelme parts": (
        "a.json",
        labelme([("car", "polygon", [[x, 20], [x + 5, 20], [x, 40]], {"group_id": 1}) for x in (10, 25)]),
    ),
    "cvat polygon": shapes('<polygon label="car" points="10,20;30,25;15,40"/>'),
    "cvat ellipse": shapes('<ellipse label="car" cx="20" cy="30" rx="10" ry="10" rotation="45"/>'),
    "cvat mask": shapes('<mask label="car" rle="0, 400" left="10" top="20" width="20" height="20"/>'),
    "csv sizes": ("l.csv", "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,100,50,car,10,20,30,40"),
    "csv origin": ("l.csv", "Image Name;Label;X;Y;W;H\r\n\r\na.jpg;car;10,0;20;20;20\r\n"),
    "csv centre": ("l.tsv", "image\tclass\tx_center\ty_center\tw\th\na.jpg\tcar\t.2\t.6\t.2\t.4"),
    "csv open images": ("l.csv", "ImageID,Source,LabelName,XMin,XMax,YMin,YMax\na,x,car,0.1,0.3,0.4,0.8"),
    "csv via": (
        "l.csv",
        "filename,region_shape_attributes,region_attributes\n"
        'a.jpg,"{""name"":""rect"",""x"":10,""y"":20,""width"":20,""height"":20}","{""type"":""car""}"',
    ),
    "csv makesense": ("l.csv", "car,10,20,20,20,a.jpg,100,50"),
    "csv trailing comma": ("l.csv", "a.jpg,10,20,30,40,car,"),
    "visdrone decimals": ("a.txt", "10.0,20.0,20.0,20.0,1.0,4.0,0.0,0.0"),
    "yolo keypoints": ("a.txt", f"{YOLO} 0.15 0.5 2 0 0 0"),
    "yolo oriented": ("a.txt", "0 0.1 0.4 0.3 0.4 0.3 0.8 0.1 0.8"),
}


@pytest.mark.parametrize("case", CARS)
def test_the_box_around_a_shape(folder, case):
    labels = read(folder, *CARS[case])
    assert (labels.format, contents(labels), labels.changes) == (case.split()[0], {"a.jpg": [CAR]}, {})


@pytest.mark.parametrize(
    "labels",
    [
        annotated({"bbox": [30, 20, 40, 10], "attributes": {"rotation": 90}}),
        shapes('<box label="car" xtl="30" ytl="20" xbr="70" ybr="30" rotation="270"/>'),
    ],
)
def test_a_turned_box(folder, labels):
    assert contents(read(folder, *labels)) == {"a.jpg": [("car", 45, 5, 55, 45)]}


@pytest.mark.parametrize(
    ("labels", "change"),
    [
        (annotated({"bbox": []}, {"bbox": [10, 20, 20, 20]}), "dropped_no_box"),
        (annotated({"bbox": None, "category_id": None}, {"bbox": [10, 20, 20, 20]}), "dropped_no_box"),
        (shapes(CVAT_CAR + '<tag label="car"/>'), "dropped_no_box"),
        (("a.txt", YOLO_CAR * 2), "dropped_repeat"),
    ],
)
def test_what_is_dropped_is_counted(folder, labels, change):
    labels = read(folder, *labels)
    assert (contents(labels), labels.changes) == ({"a.jpg": [CAR]}, {change: 1})


def test_coco_keeps_a_repeated_box(folder):
    labels = read(folder, *annotated(*[{"bbox": [10, 20, 20, 20]}] * 2))
    assert (contents(labels), "repeats another" in labels.warnings[0]) == ({"a.jpg": [CAR, CAR]}, True)


def test_visdrone_regions(folder):
    labels = read(folder, "a.txt", "0,0,2,2,0,0,0,0\n10,20,20,20,1,4,0,0\n")
    assert contents(labels) == {"a.jpg": [(None, 0, 0, 2, 2, "ignored"), CAR]}


@pytest.mark.parametrize("points", ["0.15 0.5 0.25 0.7", "0.2 0.6", "0.15 0.5 0.9 0.25 0.7 0.8"])
def test_keypoints_are_never_taken_for_a_polygon(folder, points):
    with pytest.raises(InputError, match="kpt_shape"):
        read(folder, "a.txt", f"{YOLO} {points}")
    tree(folder, {"data.yaml": f"names: [car]\nkpt_shape: [1, {len(points.split())}]"})
    assert contents(read_labels(folder)) == {"a.jpg": [CAR]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.csv", CSV_HEADER + "a.jpg,car,10,x,30,40", r"l\.csv:2: .*'x'"),
        ("l.csv", "a.jpg,n/a,20,30,40,car", r"l\.csv:1: .*'n/a'"),
        ("l.csv", "My boxes\na.jpg,10,20,30,40,car", r"in another format: .*l\.csv"),
        ("a.txt", "n/a,20,20,20,1,4,0,0\n" + "1,2,20,20,1,4,0,0\n" * 2, r"a\.txt:1: not a VisDrone line"),
        ("a.txt", YOLO_CAR + "#DIV/0! 0.2 0.6 0.2 0.4", r"a\.txt:2: not a YOLO line"),
        ("l.csv", CSV_HEADER + 'a.jpg,car,10,20,"1,030",40', "thousands mark"),
        ("l.csv", "image,class,x,y,w,h\na.jpg,car,.2,.6,.2,.4", "centre or its corner"),
        ("l.csv", 'image,class,bbox\na.jpg,car,"[10,20,30,40]"', "corners, or a corner and a size"),
        ("l.csv", "image,species,xmin,ymin,xmax,ymax\na.jpg,cat,10,20,30,40", "species, name it 'class'"),
        ("annotations.xml", '<annotations>\n<track label="car"/></annotations>', r"xml:2: is CVAT for video"),
        (*shapes('<box label="car" xtl="1"/>'), r"xml:4: <box>: ytl"),
        ("a.json", labelme([("", "rectangle", [[1, 2], [3, 4]])]), r"a\.json:5: .*no label"),
    ],
)
def test_what_is_unclear_is_refused(folder, name, content, message):
    with pytest.raises(InputError, match=message):
        read(folder, name, content)


SCORED = {
    "coco": annotated({"bbox": [10, 20, 20, 20], "score": 0.001}),
    "voc": ("a.xml", voc([(*CAR, "<confidence>0.001</confidence>")])),
    "yolo": ("a.txt", f"{YOLO} 0.001"),
    "yolo tracked": ("a.txt", f"{YOLO} 0.001 7"),
    "yolo polygon": ("a.txt", "0 0.1 0.4 0.3 0.4 0.3 0.8 0.1 0.8 0.001"),
    "kitti": ("a.txt", kitti(*CAR).strip() + " 0.001"),
    "bdd100k": ("l.json", [{"name": "a.jpg", "labels": [bdd_label(*CAR) | {"score": 0.001}]}]),
    "labelme": ("a.json", labelme([("car", "rectangle", [[10, 20], [30, 40]], {"score": 0.001})])),
    "cvat": shapes(CVAT_CAR.replace("/>", '><attribute name="score">0.001</attribute></box>')),
    "csv": ("l.csv", "image,class,confidence,x1,y1,x2,y2\na.jpg,car,0.001,10,20,30,40"),
    "visdrone": ("a.txt", "10,20,20,20,0.001,4,-1,-1"),
}


@pytest.mark.parametrize("case", SCORED)
@pytest.mark.parametrize("as_folder", [True, False])
def test_pseudo_labels_keep_their_scores(folder, case, as_folder):
    name, content = SCORED[case]
    tree(folder, {"photos/a.jpg": None, "photos/b.jpg": None, "out/classes.txt": "car", f"out/{name}": content})
    labels = read_labels(folder / "out" / ("" if as_folder else name), folder / "photos", partial=True)
    assert (contents(labels), labels.images[0].scores.tolist()) == ({"a.jpg": [CAR]}, [0.001])


@pytest.mark.parametrize("config", [{}, {"data.yaml": "names: [car]\ntrain: ."}])
def test_partial_labels_do_not_make_an_image_empty(folder, config):
    tree(folder, {"a.jpg": None, "b.jpg": None, "c.jpg": None, "a.txt": f"{YOLO} 0.5", "c.txt": ""} | config)
    labels = read_labels(folder, folder, partial=True)
    assert (list(contents(labels)), labels.changes) == (["a.jpg", "c.jpg"], {})
    assert labels.left_out == {"images with no labels": [str(folder / "b.jpg")]}
