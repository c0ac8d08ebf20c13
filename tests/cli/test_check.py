import json
import subprocess
import sys

import numpy as np
from formats.label_trees import coco, photo, voc, write
from PIL import Image

from mmda import formats
from mmda.cli import check, options
from mmda.cli.main import main

CAR = ("car", 10, 20, 30, 40)


def run(capsys, *arguments):
    status = main(["check", *map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_counts_every_split(tmp_path, capsys):
    for name in ("train/a", "train/b", "valid/a"):
        photo(tmp_path / f"{name}.jpg")
        write(tmp_path / f"{name}.xml", voc([CAR]))
    status, report = run(capsys, tmp_path)
    assert (status, report["format"], report["images"], report["boxes"]) == (0, "voc", 3, {"car": 3})
    assert {name: split["images"] for name, split in report["splits"].items()} == {"train": 2, "val": 1}
    assert run(capsys, tmp_path, "--split", "val", "--alias", "car=auto")[1]["boxes"] == {"auto": 1}


def test_lists_every_problem_with_its_place(tmp_path, capsys):
    for name in "abc":
        photo(tmp_path / f"{name}.jpg")
    write(tmp_path / "c.jpg", (tmp_path / "c.jpg").read_bytes()[:1500])
    write(tmp_path / "a.xml", voc([CAR, ("car", "x", 1, 2, 3), ("car", 90, 1, 120, 9), ("", 1, 2, 3, 4)]))
    write(tmp_path / "b.xml", "<annotation>\n<object>")
    write(tmp_path / "c.xml", voc([CAR]))
    write(tmp_path / "d.xml", voc([CAR], filename="d.jpg"))
    status, report = run(capsys, tmp_path)
    places = {(p["severity"], p["file"].rsplit("/")[-1], p["line"]) for p in report["problems"]}
    errors = [("a.xml", 3), ("a.xml", 5), ("b.xml", 2), ("c.jpg", None), ("d.xml", None)]
    assert (status, places) == (1, {("warning", "a.xml", 4), *(("error", *place) for place in errors)})
    assert main(["check", str(tmp_path)]) == 1
    assert f"{tmp_path}/a.xml:3: error: <xmin>" in capsys.readouterr().out


def test_a_plain_folder_says_what_it_did_not_read(tmp_path, capsys):
    photo(tmp_path / "x/a.png")
    write(tmp_path / "x/notes.txt", "Taken on 1 May, at 2, 3, 4 and 5")
    status, report = run(capsys, tmp_path)
    assert (status, report["format"], report["images"]) == (0, "images", 1)
    assert report["left_out"] == {"not an image or label file": [str(tmp_path / "x/notes.txt")]}
    assert main(["check", str(tmp_path)]) == 0
    assert "Left out, not an image or label file: 1 (x/notes.txt)" in capsys.readouterr().out


def test_drawing_overwrites_nothing(tmp_path, capsys):
    Image.new("RGB", (100, 50)).save(tmp_path / "a.jpg")
    path = write(tmp_path / "x.json", coco([(0, "car", [10, 20, 40, 20])]))
    mine = write(tmp_path / "out/a_boxes.jpg", "mine")
    [drawn] = run(capsys, path, "--draw", tmp_path / "out")[1]["drawn"]
    pixels = np.asarray(Image.open(drawn)).max(axis=2)
    assert (mine.read_text(), pixels[39, 30] > 100, pixels[30, 30] < 40) == ("mine", True, True)


def test_a_failure_is_one_message(tmp_path, capsys):
    assert main(["check", str(tmp_path / "gone"), "--json"]) == 1
    assert capsys.readouterr() == ("", f"mmda check: error: {tmp_path}/gone: does not exist\n")


def test_stray_output_stays_off_standard_output(monkeypatch, capfd):
    def noisy(args):
        print("from a library")
        subprocess.run(["echo", "from a child"], check=True)
        return {"a": 1}

    monkeypatch.setattr(check, "run", noisy)
    assert main(["check", "x", "--json"]) == 0
    out, err = capfd.readouterr()
    assert (json.loads(out), "from a library" in err, "from a child" in err) == ({"a": 1}, True, True)


def test_check_and_score_import_nothing_heavy(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "x.json", coco([(0, "car", [1, 2, 3, 4], 0.5)]))
    code = """
import sys
from mmda.cli.main import main
assert "numpy" not in sys.modules
assert main(["check", "x.json", "--draw", "out"]) == main(["score", "x.json", "x.json"]) == 0
assert not {"torch", "mmengine", "cv2"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_help_offers_every_format():
    assert options.FORMATS == formats.FORMATS


def test_an_alias_must_match_in_some_split(tmp_path, capsys):
    for split, name in (("train", "car"), ("val", "van")):
        photo(tmp_path / f"{split}/a.jpg")
        write(tmp_path / f"{split}/a.xml", voc([(name, *CAR[1:])]))
    assert run(capsys, tmp_path, "--alias", "van=car")[1]["boxes"] == {"car": 2}
    status, report = run(capsys, tmp_path, "--alias", "Van=car")
    assert (status, "Van=car matches nothing" in report["problems"][0]["message"]) == (1, True)
