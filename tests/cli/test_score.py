import base64
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from formats.label_trees import coco, photo, voc, write
from PIL import Image

from mmda.cli.main import main
from mmda.formats import Detections, read_images, write_predictions

NAMES = ["a.jpg", "b.jpg"]
BOXES = [(0, "car", [10, 20, 20, 20]), (1, "motorbike", [5, 5, 30, 10])]
PERFECT = [(*box, 0.9) for box in BOXES]
CLASSES = ("car", "motorbike")


@pytest.fixture
def score(tmp_path, capsys):
    """Returns the scores, or the error message. No image files exist."""

    def score(predictions, *options, labels=None):
        labels = labels or write(tmp_path / "labels.json", coco(BOXES, NAMES, (*CLASSES, "bus")))
        if predictions is not None:
            write(tmp_path / "predictions.json", predictions)
        status = main(["score", str(labels), str(tmp_path / "predictions.json"), "--json", *options])
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return score


def test_images_and_classes_match_by_name(score):
    swapped = [(1 - image, *rest) for image, *rest in PERFECT]
    names = ["photos\\B.JPG", "photos/a.jpg", "unlabelled.jpg"]
    result = score(coco([*swapped, (2, "car", [1, 1, 5, 5], 1)], names, ("van", *CLASSES[::-1]), first_id=0))
    assert (result["AP"], result["images"], result["images_left_out"]) == (100, 2, 1)
    assert result["per_class"]["van"]["AP"] is None


def test_a_results_list_uses_the_labels_ids(score):
    assert score(coco(PERFECT, NAMES, CLASSES)["annotations"])["AP"] == 100
    assert score(coco(PERFECT[:1], NAMES, CLASSES)["annotations"])["AP"] == 50
    assert score([])["AP"] == 0
    assert "predictions.json:2: [0] has image_id 0" in score(coco(PERFECT, NAMES, CLASSES, first_id=0)["annotations"])


def test_a_naming_mismatch_needs_an_alias_or_a_choice(score):
    predictions = json.dumps(coco(PERFECT, NAMES, CLASSES)).replace("motorbike", "motorcycle")
    assert all(text in score(predictions) for text in ("car, motorbike", "car, motorcycle", "--alias OLD=NEW"))
    assert score(predictions, "--alias", "motorbike=motorcycle")["AP"] == 100
    assert score(predictions, "--alias", "motorcycle=motorbike")["AP"] == 100
    assert score(predictions, "--classes", "car")["classes_left_out"] == ["motorbike"]
    assert "no class cat" in score(predictions, "--classes", "cat")


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        (coco(PERFECT[:1], NAMES[:1], CLASSES), "has no image 'b.jpg'"),
        (coco(PERFECT, NAMES, CLASSES, size=(50, 100)), "is 50x100 here and 100x50 in the labels"),
        (coco(BOXES, NAMES, CLASSES), "score"),
        (coco([(0, "car", [9, 9, -3, 3], 1)], NAMES, CLASSES), "negative width"),
        (coco([], ["x/a.jpg", "y/a.jpg", "b.jpg"], CLASSES), "do not pair up"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(score, predictions, message):
    assert message in score(predictions)


def test_written_predictions_against_a_voc_tree(score, tmp_path):
    for split in ("train", "valid"):
        photo(tmp_path / f"set/{split}/a.jpg")
        write(tmp_path / f"set/{split}/a.xml", voc([("car", 10, 20, 30, 40)]))
    hit = Detections(np.array([[10, 20, 30, 40]], np.float32), np.array([0.5], np.float32), np.array([0]))
    none = Detections(np.empty((0, 4)), np.empty(0), np.empty(0, int))
    write_predictions(tmp_path / "predictions.json", read_images(tmp_path / "set").images, ["car"], [none, hit])
    assert score(None, labels=tmp_path / "set")["AP"] == 100
    assert score(None, "--split", "train", labels=tmp_path / "set")["AP"] == 0
    results = coco(PERFECT, NAMES, CLASSES)["annotations"]
    assert "ids mean nothing" in score(results, labels=tmp_path / "set")


def test_an_alias_that_matches_nothing_is_refused(score):
    assert "cra=car matches nothing" in score(coco(PERFECT, NAMES, CLASSES), "--alias", "cra=car")


def test_a_model_with_many_more_classes(score, tmp_path, capsys):
    labels = write(tmp_path / "x.json", coco([(i, "vehicle", box) for i, _, box in BOXES], NAMES, ("vehicle",)))
    classes = ("N/A", *CLASSES, "N/A", *(f"thing {number}" for number in range(87)))
    aliases = ["--alias", "car=vehicle", "--alias", "motorbike=vehicle"]
    result = score(coco([*PERFECT, (0, "thing 3", [1, 1, 5, 5], 1)], NAMES, classes), *aliases, labels=labels)
    assert (result["AP"], result["per_class"]["thing 3"]["AP"]) == (100, None)
    assert main(["score", str(labels), str(tmp_path / "predictions.json"), *aliases]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines), "left out of the mean: 88 (N/A, thing 0" in lines[3]) == (5, True)


def test_the_page_needs_no_images_and_replaces_only_its_own_file(score, tmp_path):
    page, predictions = tmp_path / "out/scores.html", coco(PERFECT[:1], NAMES, CLASSES)
    for _ in range(2):
        result = score(predictions, "--out", str(page.parent))
    assert [result["per_class"]["car"][key] for key in ("threshold", "precision", "recall")] == [0.9, 100, 100]
    assert result["page"] == str(page) and "b.jpg, at 5.0, 5.0, 35.0, 15.0. The image was not found" in page.read_text()
    page.write_text("mine")
    assert "mmda did not write it" in score(predictions, "--out", str(page.parent)) and page.read_text() == "mine"


def test_the_page_shows_the_mistakes_keeps_names_as_text_and_needs_no_torch(tmp_path):
    odd, pixels = "<script>{{ 7 * 7 }}</script>", np.zeros((300, 400, 3), np.uint8)
    pixels[200:230, 350:400] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    labels = write(tmp_path / "l.json", coco([(0, odd, [350, 200, 50, 30])], ["a.png"], [odd], size=(400, 300)))
    strays = [(0, odd, box, 0.5) for box in ([900, 900, 5, 5], [-9, -9, 1e9, 1e9], [5, 5, 0, 0])]
    found = write(tmp_path / "found/p.json", coco(strays, ["a.png"], [odd], size=(400, 300)))
    program = "import sys; from mmda.cli.main import main; sys.exit(main() or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, "score", labels, found, "--out", tmp_path / "x.html"], check=True)
    page = (tmp_path / "x.html").read_text()
    assert "<script" not in page and "{{ 7 * 7 }}" in page and not re.search(r'(src|href)="(?!data:)', page)
    pictures = re.findall(r'base64,([^"]+)".*\s+<rect x="(.*)" y="(.*)" width="(.*)" height="(.*?)"', page)
    assert len(pictures) == 4
    white = Image.open(io.BytesIO(base64.b64decode(pictures[0][0]))).convert("L").point(lambda value: value > 127)
    x, y, width, height = map(float, pictures[0][1:])
    assert white.getbbox() == pytest.approx((x, y, x + width, y + height), abs=1)
