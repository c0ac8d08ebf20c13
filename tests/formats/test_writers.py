"""What is written reads back, and is what each format's description asks for."""

import csv
import gc
import json
import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from mmda.apis import check
from mmda.errors import InputError
from mmda.formats import Detections, ImageRecord, load_image, read_images, read_labels
from mmda.formats.writers import WRITERS, check_writable, write_labels

CLASSES = ["0", "yes", "null", "=cmd()", "a, \"b\" <&> 'c'", "größe 猫", "two\nlines", "'=x", "None", "~", "# a: b"]
NAMES = [
    *("a.png", "a.jpg", "A.jpeg", "x/1.jpg", "y/1.jpg", "1.jpg", "x_1.png", "0.png", "null.png", "=cmd().png"),
    *("größe 猫.png", "q \"u\", 'o' <&>.png", "two\nlines.png", " edge .png", "50%+#1.png", "b.c.d.png", "classes.png"),
]
each_format = pytest.mark.parametrize("format", WRITERS)


def photos(folder, names):
    """Each has its own size and pixels, so that labels on the wrong one show."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(0, 256, (40 + number, 64, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / name)
    return read_images(folder).images


def detections(records, classes, seed=0):
    rng = np.random.default_rng(seed)
    for number, record in enumerate(records):
        count = len(classes) * (number % 3 != 1)
        corners = np.sort(rng.uniform(0, 1, (count, 2, 2)), axis=1) * 0.9 + [[0], [0.1]]
        boxes = (corners * [record.width, record.height]).reshape(-1, 4).astype(np.float32)
        yield record, Detections(boxes, rng.random(count, np.float32), rng.permutation(count))


def one_box(record):
    return record, Detections(np.array([[8.0, 10, 40, 30]]), np.array([0.75]), np.array([1]))


def unseen(name):
    return ImageRecord(f"/photos/{name}", name, 64, 40, np.empty((0, 4)), np.empty(0), np.empty(0))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same(labels, image, found):
    np.testing.assert_allclose(image.boxes, found.boxes, atol=2e-3)
    assert [labels.classes[i] for i in image.labels] == [CLASSES[i].replace("\n", " ") for i in found.labels]


@each_format
def test_predictions_read_back(folder, format):
    found = list(detections(photos(folder / "photos", NAMES), CLASSES))
    path = write_labels(folder / "out", format, CLASSES, iter(found))
    for given in (path, folder / "out"):
        labels = read_labels(given, folder / "photos")
        images = {image.path: image for image in labels.images}
        assert (labels.format, len(images), labels.changes, labels.warnings) == (format, len(NAMES), {}, [])
        for record, boxes in found:
            assert_same(labels, images[record.path], boxes)
            if format != "yolo":
                np.testing.assert_allclose(images[record.path].scores, boxes.scores, atol=1e-6)


@each_format
def test_a_set_with_images_reads_back_after_it_is_moved(folder, format):
    found = list(detections(photos(folder / "photos", NAMES), CLASSES, seed=1))
    path = write_labels(folder / "first", format, CLASSES, iter(found), with_images=True)
    moved = (folder / "first").rename(folder / "picked")
    report = check(moved)
    assert (report["format"], report["images"], report["problems"]) == (format, len(NAMES), [])
    for given in (moved, moved / path.relative_to(folder / "first")):
        labels = read_labels(given)
        images = {Path(image.path).read_bytes(): image for image in labels.images}
        assert all(Path(image.path).is_relative_to(moved) and image.scores is None for image in labels.images)
        for record, boxes in found:
            assert_same(labels, images[Path(record.path).read_bytes()], boxes)


@each_format
@pytest.mark.parametrize("with_images", [False, True])
def test_a_set_with_no_boxes_has_empty_images(folder, format, with_images):
    found = detections(photos(folder / "photos", ["a.png", "b.png"]), [])
    write_labels(folder / "out", format, ["car", "0"], found, with_images=with_images)
    report = check(folder / "out", None if with_images else folder / "photos")
    assert (report["ok"], report["format"], report["images_without_boxes"]) == (True, format, 2)


@each_format
def test_pages_read_back(folder, format):
    (folder / "photos").mkdir(parents=True)
    pages = [Image.new("RGB", (64, 40 + page)) for page in range(3)]
    pages[0].save(folder / "photos/a.tif", save_all=True, append_images=pages[1:])
    found = list(detections(read_images(folder / "photos").images, CLASSES))
    labels = read_labels(write_labels(folder / "out", format, CLASSES, found), folder / "photos")
    images = {image.name: image for image in labels.images}
    assert sorted(images) == ["a.tif", "a.tif#2", "a.tif#3"]
    for record, boxes in found:
        assert_same(labels, images[record.name], boxes)


def test_images_that_tools_show_differently_become_upright_pngs(folder):
    import cv2

    source = folder / "photos"
    photos(source, ["plain.jpg", "scan.bmp"])
    picture, exif = Image.open(source / "plain.jpg"), Image.Exif()
    exif[0x0112] = 6
    picture.save(source / "turned.jpg", exif=exif)
    picture.save(source / "stack.tif", save_all=True, append_images=[picture.rotate(180)])
    picture.save(source / "misnamed.jpg", "PNG")
    picture.convert("CMYK").save(source / "print.jpg")
    picture.convert("RGBA").save(source / "alpha.png")
    cv2.imwrite(str(source / "deep.png"), np.asarray(picture).astype(np.uint16) * 3)
    records = read_images(source).images
    write_labels(folder / "out", "csv", ["a", "b"], map(one_box, records), with_images=True)
    written = read_labels(folder / "out").images
    assert [image.name for image in written] == [
        *("alpha.png", "deep.png", "misnamed.png", "plain.jpg", "print.png", "scan.png"),
        *("stack.png", "stack.tif_2.png", "turned.png"),
    ]
    for record, image in zip(records, written, strict=True):
        np.testing.assert_array_equal(np.asarray(Image.open(image.path)), load_image(record.path))


def test_values_worked_out_by_hand(folder):
    [record] = photos(folder / "photos", ["a b.png"])  # 64x40

    def written(format):
        return write_labels(folder / format, format, ["bus", "no"], [one_box(record)])

    coco = COCO(written("coco"))
    assert (coco.anns[1]["bbox"], coco.anns[1]["area"], coco.anns[1]["score"]) == ([8, 10, 32, 20], 640, 0.75)
    assert coco.cats[coco.anns[1]["category_id"]]["name"] == "no"
    assert yaml.safe_load(written("yolo").read_text()) == {"names": {0: "bus", 1: "no"}}
    assert np.loadtxt(folder / "yolo/labels/a b.txt").tolist() == [1, 0.375, 0.5, 0.5, 0.5]
    box = ElementTree.parse(written("voc") / "a b.xml").find("object/bndbox")
    assert {side.tag: float(side.text) for side in box} == {"xmin": 8, "ymin": 10, "xmax": 40, "ymax": 30}
    box = ElementTree.parse(written("cvat")).find("image[@name='a b.png']/box[@label='no']")
    assert [float(box.get(side)) for side in ("xtl", "ytl", "xbr", "ybr")] == [8, 10, 40, 30]
    labelme = json.loads((written("labelme") / "a b.json").read_text())
    assert labelme["shapes"][0]["points"] == [[8, 10], [40, 30]]
    assert (folder / "labelme/labelme" / labelme["imagePath"]).samefile(record.path)
    [task] = json.loads(written("label-studio").read_text())
    [result] = task["predictions"][0]["result"]
    assert task["data"] == {"image": "/data/local-files/?d=photos/a%20b.png"}
    assert result["value"] == {"x": 12.5, "y": 25, "width": 50, "height": 50, "rotation": 0, "rectanglelabels": ["no"]}
    control = ElementTree.parse(folder / "label-studio/label_config.xml").find("RectangleLabels")
    assert (control.get("name"), control.get("toName")) == (result["from_name"], result["to_name"])
    assert [label.get("value") for label in control] == ["bus", "no"]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, f"'{name}") for name in ("=cmd()", "+1", "-a", "@SUM(1)", "007", "1e5", "1/2", "TRUE", "'=x")),
        *((name, name) for name in ("car", "001.jpg", "'s-Hertogenbosch", "a=b")),
    ],
)
def test_names_stay_text_in_a_table(folder, name, cell):
    path = write_labels(folder, "csv", ["other", name], [one_box(unseen(name))])
    with path.open(newline="") as stream:
        [row] = csv.DictReader(stream)
    assert (row["filename"], row["class"]) == (cell, cell)
    labels = read_labels(path, need_images=False)
    assert (labels.classes, labels.images[0].name) == ([name], name)


def test_boxes_are_cut_to_their_image(folder):
    found = Detections(np.array([[-5.0, -5, 70, 20], [70, 0, 80, 9], [3, 3, 3, 9]]), np.ones(3), np.zeros(3, int))
    write_labels(folder, "yolo", ["car"], [(unseen("a.png"), found)])
    assert np.loadtxt(folder / "labels/a.txt").tolist() == [0, 0.5, 0.25, 1, 0.5]


@each_format
@pytest.mark.parametrize("with_images", [False, True])
def test_no_name_leaves_the_folder(folder, format, with_images):
    names = ["../a.png", "../../../a.png", "a.png", "x/../a.png", f"{folder}/a.png", ".a.png", "..\\a.png"]
    records = photos(folder / "photos", [f"{number}.png" for number in range(len(names))])
    for record, name in zip(records, names, strict=True):
        record.name = name
    before = contents(folder.parent)
    write_labels(folder / "out", format, ["a", "b"], map(one_box, records), with_images=with_images)
    new = contents(folder.parent).keys() - before.keys()
    assert all(name.startswith("x/out/") for name in new)
    if with_images:
        assert len(read_labels(folder / "out").images) == len(names)
    elif suffix := {"yolo": ".txt", "voc": ".xml", "labelme": ".json"}.get(format):
        assert sum(name.endswith(suffix) for name in new) == len(names)


@pytest.mark.parametrize(
    ("format", "classes", "names", "message"),
    [
        ("kitti", ["a", "b"], ["a.png"], "Unknown format"),
        ("coco", ["a b", "a  b"], ["a.png"], "a name of its own"),
        ("csv", ["a", "b"], ["\udcff.png"], "not UTF-8"),
        ("voc", ["a", "b\x07"], ["a.png"], "XML cannot hold"),
        ("cvat", ["a", "b"], ["\x07.png"], "XML cannot hold"),
        ("labelme", ["a", "__ignore__"], ["a.png"], "cannot be a class"),
        ("label-studio", ["a", "$b"], ["a.png"], "variable"),
        ("yolo", ["a", "b"], ["a.png", "a.png"], "another image"),
        ("yolo", ["a", "b"], ["a" * 300 + ".png"], "cannot be written"),
    ],
)
def test_what_cannot_be_held_is_refused(folder, format, classes, names, message):
    with pytest.raises(InputError, match=message):
        write_labels(folder, format, classes, [one_box(unseen(name)) for name in names])
    assert not contents(folder)


@each_format
@pytest.mark.parametrize("with_images", [False, True])
def test_overwriting_leaves_nothing_stale_and_keeps_other_files(folder, format, with_images):
    found, out = list(map(one_box, photos(folder / "photos", ["a.png", "x/b.png"]))), folder / "out"
    check_writable(out, format, overwrite=False)
    assert not out.exists()
    write_labels(out, format, ["a", "b"], found, with_images=with_images)
    with pytest.raises(InputError, match="--overwrite"):
        check_writable(out, format, overwrite=False)
    (out / "notes.txt").write_text("mine")
    check_writable(out, format, overwrite=True)
    for place in (out, folder / "new"):
        write_labels(place, format, ["a", "c"], found[:1], with_images=with_images)
    assert contents(out).keys() == contents(folder / "new").keys() | {"notes.txt"}
    assert read_labels(out, None if with_images else folder / "photos").classes[-1] == "c"


@each_format
def test_no_corrected_file_is_replaced(folder, format):
    found, out = list(map(one_box, photos(folder / "photos", ["a.png"]))), folder / "out"
    write_labels(out, format, ["a", "b"], found, with_images=True)
    for name, data in contents(out).items():
        (out / name).write_bytes(b"corrected")  # for the hidden list, as if the user had made every file
        before = contents(out)
        with pytest.raises(InputError, match=r"has changed|did not write"):
            check_writable(out, format, overwrite=True)
        with pytest.raises(InputError, match=r"has changed|did not write"):
            write_labels(out, format, ["a", "b"], found, with_images=True)
        assert contents(out) == before
        (out / name).write_bytes(data)


def test_a_failure_or_a_correction_during_the_run_loses_nothing(folder):
    write_labels(folder, "yolo", ["a", "b"], [one_box(unseen("a.png"))])
    before = contents(folder)

    def failing():
        yield one_box(unseen("b.png"))
        raise InputError("damaged")

    def correcting():
        yield one_box(unseen("b.png"))
        (folder / "labels/a.txt").write_text("")

    with pytest.raises(InputError, match="damaged"):
        write_labels(folder, "yolo", ["a", "b"], failing())
    assert contents(folder) == before
    with pytest.raises(InputError, match="has changed"):
        write_labels(folder, "yolo", ["a", "b"], correcting())
    assert contents(folder) == before | {"labels/a.txt": b""}


def test_images_are_neither_mixed_nor_lost(folder):
    found = list(map(one_box, photos(folder / "mine/images", ["a.png"])))
    with pytest.raises(InputError, match="did not write"):
        write_labels(folder / "mine", "csv", ["a", "b"], found, with_images=True)
    write_labels(folder / "mine", "yolo", ["a", "b"], found)
    assert len(read_labels(folder / "mine").images[0].boxes) == 1
    write_labels(folder / "out", "csv", ["a", "b"], found, with_images=True)
    with pytest.raises(InputError, match="would be lost"):
        write_labels(folder / "out", "csv", ["a", "b"], found)
    with pytest.raises(InputError, match="another format"):
        write_labels(folder / "out", "voc", ["a", "b"], found, with_images=True)
    with pytest.raises(InputError, match="not a folder"):
        check_writable(folder / "out/annotations.csv/below", "csv", overwrite=True)


@pytest.mark.parametrize("format", ["coco", "cvat", "csv", "label-studio"])
def test_an_export_beside_the_pre_labels_wins_and_keeps_its_images(folder, format):
    found = map(one_box, photos(folder / "photos", ["a.png"]))
    path = write_labels(folder / "out", format, ["a", "guess"], found, with_images=True)
    path.with_stem("export").write_text(path.read_text().replace("guess", "truth"))
    labels = read_labels(folder / "out")
    assert labels.classes[-1] == "truth" and str(path) in labels.left_out["written by mmda"]
    with pytest.raises(InputError, match="corrected labels"):
        check_writable(folder / "out", format, overwrite=True)


@each_format
def test_predictions_among_photos_are_not_their_labels(folder, format):
    write_labels(folder / "out", format, ["a", "b"], map(one_box, photos(folder, ["a.png"])))
    report = check(folder)
    assert (report["ok"], report["format"]) == (True, "images")
    assert report["left_out"].keys() == {"hidden", "written by mmda"}


@each_format
def test_memory_does_not_grow_with_the_frames(folder, format):
    def frames():
        for number in range(400):
            if number in (100, 399):
                gc.collect()
                held.append(sum(trace.size for trace in tracemalloc.take_snapshot().traces if trace.size < 4096))
            yield one_box(unseen(f"{'long' * 50}.mp4#{number}"))

    held = []
    tracemalloc.start()
    try:
        write_labels(folder, format, ["a", "b"], frames())
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 300 * 200  # less than their names
