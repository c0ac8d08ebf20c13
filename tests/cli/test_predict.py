import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import adapt_arguments, assert_same_weights
from video_files import gap, opencv_frames, pan, scene, write_video

from mmda import apis
from mmda.cli import predict as command
from mmda.formats import Detections, load_image, read_images, read_labels
from mmda.formats.writers import WRITERS

V1 = Path(__file__).parents[1] / "stored/v1"
MODEL = V1 / "model.pth"


@pytest.fixture
def media(tmp_path_factory):
    return tmp_path_factory.mktemp("media")


def written(out, name="predictions.json"):
    return json.loads((out / name).read_text())


def test_every_frame_is_listed_drawn_and_read_back(mmda, media):
    times = [0, 40, 50, 300, 333, 1000]
    path = write_video(media / "in/A.MOV", pan(6, size=(97, 63)), pixels="yuv444p", times=times, turn=(270, False))
    Image.fromarray(scene(0)).save(media / "photo.png")
    arguments = "predict", MODEL, media, "--out", media, "--draw", "--precision", "float32", "--draw-score", 1
    for again in (), ["--overwrite"]:
        result = mmda(*arguments, *again)
        assert result["images"] == 7 and result["videos"] == {str(path): 6}
    assert "1 images and 6 frames of 1 video:" in command.describe(result)
    assert str(media / "drawn/in/A.MOV.mp4") in result["left_out"]["drawn by mmda"]
    assert written(media)["images"][1:] == [
        {"id": n + 1, "file_name": f"in/A.MOV#{n}", "width": 63, "height": 97}
        | {"video": "in/A.MOV", "frame": n, "time": time / 1000}
        for n, time in enumerate(times, 1)
    ]
    drawn, drawn_times = opencv_frames(media / "drawn/in/A.MOV.mp4")
    np.testing.assert_allclose(drawn_times, np.divide(times, 1000), atol=1e-3)
    assert all(gap(ours[:97, :63], theirs) < 7 for ours, theirs in zip(drawn, opencv_frames(path)[0], strict=True))

    detector = apis.Detector(MODEL, precision="float32")
    for record in read_labels(media / "predictions.json", media).images:
        np.testing.assert_allclose(record.scores, detector(record.path).scores, atol=1e-6)
    mmda("predict", MODEL, media / "predictions.json", "--out", media / "listed")
    assert written(media / "listed")["images"] == written(media)["images"]


def test_memory_does_not_grow_with_the_video(media, monkeypatch):
    found, peaks = Detections(np.tile([1.0, 2, 30, 40], (50, 1)), np.full(50, 0.4), np.zeros(50, int)), []
    monkeypatch.setattr(apis.Detector, "__call__", lambda self, image: found)
    detector = apis.Detector(MODEL)
    monkeypatch.setattr("mmda.apis.predicting.Detector", lambda *args, **kwargs: detector)
    for count in 40, 400:
        path = write_video(media / f"{count}.mp4", pan(count, step=1), preset="ultrafast")
        tracemalloc.start()
        assert apis.predict(MODEL, path, media / str(count))["boxes"] == 50 * count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 300_000  # the longer one's boxes alone are 2 MB of JSON


def test_a_users_video_is_never_drawn_over(mmda, media, tmp_path):
    path = write_video(media / "a.mp4", pan(2))
    (tmp_path / "drawn").mkdir()
    shutil.copy(path, tmp_path / "drawn/a.mp4.mp4")
    said = mmda("predict", MODEL, path, "--out", tmp_path, "--draw", "--overwrite", status=1)
    assert "mmda did not draw it" in said and (tmp_path / "drawn/a.mp4.mp4").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", ["b.mp4", "b.mkv"])  # the first loses its index, and so all of its frames
def test_a_cut_off_video_keeps_the_boxes_so_far(mmda, media, tmp_path, name):
    write_video(media / "a.mp4", pan(3))
    path = write_video(media / name, pan(12), g=1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    said = mmda("predict", MODEL, media, "--out", tmp_path, "--draw", status=1)
    assert str(path) in said and "cut off" in said and not (tmp_path / "predictions.json").exists()
    partial = written(tmp_path, "predictions_partial.json")
    kept = len(opencv_frames(tmp_path / f"drawn/{name}.mp4")[0])
    assert len(partial["images"]) == 3 + kept and partial["annotations"] and (kept > 1) == (name == "b.mkv")


@pytest.mark.parametrize("format", WRITERS[1:])
def test_labels_of_photos_and_frames_read_back(mmda, media, tmp_path, format):
    write_video(media / "a.mp4", pan(2))
    shutil.copy(V1 / "image.png", media)
    result = mmda("predict", MODEL, media, "--out", tmp_path / "out", "--format", format, "--min-score", 0.2)
    expected = read_labels(tmp_path / "out/predictions.json", media)
    found = {own.name: own.boxes for own in read_labels(result["labels"]["path"], media, format=format).images}
    assert result["labels"]["boxes"] == result["boxes"] > 0 and len(found) == 3
    for record in expected.images:
        np.testing.assert_allclose(found[record.name], record.boxes, atol=0.51)


def test_the_command_offers_every_writer():
    assert command.OUT_FORMATS == WRITERS


def test_labels_hold_only_sure_boxes_by_default(media, tmp_path):
    shutil.copy(V1 / "image.png", media)
    for number, (images, format) in enumerate([(media, "csv"), (media, "yolo"), (V1 / "image.png", "voc")]):
        result = apis.predict(MODEL, images, out := tmp_path / str(number), format=format)
        sure = sum(box["score"] >= 0.5 for box in written(out)["annotations"])
        assert result["labels"]["boxes"] == sure < result["boxes"] and result["labels"]["format"] == format
        assert "or else 0.5" in command.describe(result)


def test_one_classs_threshold_lets_no_faint_box_of_another_into_the_labels(tmp_path):
    result = apis.predict(MODEL, V1 / "image.png", tmp_path, out_format="yolo", thresholds={"disc": 0.9})
    assert result["labels"]["boxes"] == 0 < result["boxes"]


def test_format_still_says_how_labels_are_read(scenes, tmp_path):
    result = apis.predict(MODEL, scenes / "hazy_val.json", tmp_path, format="coco", out_format="csv")
    assert result["images"] == 3 and result["labels"]["format"] == "csv"


def test_thresholds_choose_the_boxes_that_are_kept_and_drawn(mmda, tmp_path):
    stored = written(V1)["annotations"]
    lowest = float(np.mean(sorted(box["score"] for box in stored if box["category_id"] == 2)[-2:]))
    arguments = "predict", MODEL, V1 / "image.png", "--out", tmp_path, "--precision", "float32", "--overwrite"
    arguments += "--thresholds", f"square={lowest}", "--min-score", 1, "--draw"
    gaps = []
    for more in (), ("--draw-score", 0.9):
        assert mmda(*arguments, *more)["boxes"] == 1
        gaps.append(gap(load_image(tmp_path / "drawn/image.png.jpg"), load_image(V1 / "image.png")))
    assert gaps[0] > gaps[1] + 2


def test_adapt_takes_a_video_as_its_frames(mmda, scenes, media, tmp_path):
    photos = [load_image(record.path) for record in read_images(scenes / "hazy").images]
    path = write_video(media / "video/a.mp4", [photo for photo in photos for _ in range(3)], crf=10)
    (media / "frames").mkdir()
    for number in range(len(photos)):
        Image.fromarray(load_image(f"{path}#{3 * number + 1}")).save(media / f"frames/{number:02}.png")
    for name, target in ("video", path), ("frames", media / "frames"):
        results = mmda(*adapt_arguments(scenes, target, tmp_path / name), "--method", "aldi", "--no-baseline")
        assert results["data"]["train"]["target"]["images"] == len(photos)
    assert_same_weights(tmp_path / "video/model.pth", tmp_path / "frames/model.pth")


def test_the_heap_is_trimmed_as_shapes_change_and_not_while_they_stay(home_model, monkeypatch):
    trims, detector = [], apis.Detector(home_model("FasterRCNN"))
    monkeypatch.setattr("mmda.models.allocator._trim", lambda: trims.append(1))
    for height in (32, 32, 32, 32):
        detector(np.zeros((height, 128, 3), np.uint8))
    assert not trims
    for height in (128, 32, 128):
        detector(np.zeros((height, 128, 3), np.uint8))
    assert trims
