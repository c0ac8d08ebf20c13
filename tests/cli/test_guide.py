"""docs/guide.md, command by command, on drawn scenes."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from support import NARROW_OPTIONS, REPO
from video_files import write_video

from mmda import apis
from mmda.demo.scenes import write_set
from mmda.formats import load_image, read_labels


def record(name, seed):
    """A video, and its true labels."""
    labels = read_labels(write_set(Path(f"frames{seed}"), 22, hazy=True, seed=seed, size=(96, 64)), f"frames{seed}")
    write_video(Path(name), [load_image(own.path) for own in labels.images])
    return labels


def correct(folder, truth):
    (path,) = folder.rglob("*.json")
    coco = json.loads(path.read_text())
    ids = {own["name"]: own["id"] for own in coco["categories"]}
    coco["annotations"] = []
    for image, picked in zip(coco["images"], read_labels(folder).images, strict=True):
        own = min(truth.images, key=lambda each: np.abs(load_image(each.path) / 1 - load_image(picked.path)).mean())
        for (x1, y1, x2, y2), label in zip(own.boxes.tolist(), own.labels, strict=True):
            box = {
                "image_id": image["id"],
                "category_id": ids[truth.classes[label]],
                "bbox": [x1, y1, x2 - x1, y2 - y1],
            }
            coco["annotations"].append(box | {"id": len(coco["annotations"]) + 1})
    path.write_text(json.dumps(coco))


def test_the_guide_leads_from_a_video_to_an_onnx_file(mmda, scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(scenes / "clear", "clear")
    shutil.copy(scenes / "clear.json", "clear")
    truth = {"drive.mp4": record("drive.mp4", 5), "other_day.mp4": record("other_day.mp4", 6)}
    quick = ["--iters", 2, "--labeller", "none", "--foundation-weights", scenes / "dinov2.safetensors", *NARROW_OPTIONS]
    for line in re.findall(r"^mmda (.*)$", (REPO / "docs/guide.md").read_text(), re.MULTILINE):
        words = line.split()
        mmda(*words, *quick * (words[0] == "adapt"))
        if words[0] == "pick":
            correct(Path(words[-1]), truth[words[2]])
    results = json.loads(Path("run2/results.json").read_text())
    assert {name: own["images"] for name, own in results["data"]["train"].items()} == {
        "source": 5,
        "labelled_target": 10,
        "target": 12,
    }
    expected = apis.Detector("run2/student.pth", thresholds="run2").thresholds
    assert apis.Detector("detector.onnx").thresholds == expected
    assert len(json.loads(Path("found/predictions.json").read_text())["images"]) == 22
